#!/usr/bin/env bash
# Installs one group of dependencies from scripts/deps/, unless it is there already.
#
#   setup.sh conda GROUP PREFIX   GROUP.yml into the conda environment PREFIX
#   setup.sh apt GROUP            GROUP.apt into the system, through sudo unless run as root
#   setup.sh promtool FOLDER      Debian's promtool into FOLDER; likewise nginx and sshd
#   setup.sh memcheck_arm64 FOLDER  Debian's valgrind for ARM64 into FOLDER
#   setup.sh cast FOLDER          Foundry's cast into FOLDER
set -euo pipefail

lists=$(dirname "$0")/deps
sudo=()
((EUID == 0)) || sudo=(sudo)

fail() {
  echo "setup: $1" >&2
  exit 1
}

install_conda() {
  local list=$lists/$1.yml prefix=$2 conda stamp file
  stamp=$prefix/installed-$(sha256sum <"$list" | cut -c 1-16)
  [[ ! -e $stamp ]] || return 0
  conda=$(type -P micromamba || type -P mamba || type -P conda) ||
    fail "the '$1' dependencies need micromamba, mamba or conda on PATH"
  echo "Installing $list into $prefix"
  [[ ! -d $prefix/conda-meta ]] || rm -rf "$prefix"
  # The C library's package has the processor in its name, and these files have no conditions.
  file=$(mktemp --suffix=.yml)
  sed "s/sysroot_linux-64/sysroot_linux-$(uname -m | sed s/x86_64/64/)/" "$list" >"$file"
  "$conda" env create --quiet --yes --prefix "$prefix" --file "$file"
  rm "$file"
  touch "$stamp"
}

# Older releases lack CMake 3.25 and gRPC 1.51, which would show only after everything was installed.
check_system() {
  local id version least
  # shellcheck disable=SC1090 # It is the system's file.
  read -r id version < <(. "${ECSM_OS_RELEASE:-/etc/os-release}" && echo "$ID ${VERSION_ID:-}")
  case $id in
    debian) least=12 ;;
    ubuntu) least=24.04 ;;
    *) return 0 ;;
  esac
  [[ -z $version ]] || dpkg --compare-versions "$version" ge "$least" ||
    fail "the packages of $id $version are too old, and nothing was installed. Put micromamba, mamba \
or conda on PATH, or run 'docker compose up', or use $id $least or later"
}

install_apt() {
  local package missing=()
  command -v apt-get >/dev/null ||
    fail "put micromamba, mamba or conda on PATH; only Debian and Ubuntu can do without"
  while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done <"$lists/$1.apt"
  ((${#missing[@]})) || return 0
  check_system
  echo "Installing with apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# unpack PROGRAM PACKAGES FOLDER: takes one program out of the Debian packages that match the pattern.
# Installing them would start a server.
unpack() {
  local name=${1##*/} unpacked
  PATH=$3:$PATH command -v "$name" >/dev/null && return
  command -v apt-get >/dev/null || fail "put $name on PATH"
  unpacked=$(mktemp -d)
  "${sudo[@]}" apt-get update -qq
  (cd "$unpacked" && apt-get download -qq "$2")
  find "$unpacked" -name '*.deb' -exec dpkg-deb --extract {} "$unpacked" \;
  install -D -t "$3" "$unpacked$1"
  rm -rf "$unpacked"
}

install_promtool() { unpack /usr/bin/promtool '~n^prometheus$ | ~n^promtool$' "$1"; }
install_nginx() { unpack /usr/sbin/nginx nginx "$1"; }
install_sshd() { unpack /usr/sbin/sshd openssh-server "$1"; }

# With package lists of its own, so that the system does not learn of another architecture.
install_memcheck_arm64() {
  [[ ! -e $1/usr/libexec/valgrind/memcheck-arm64-linux ]] || return 0
  command -v apt-get >/dev/null || fail "valgrind for ARM64 comes from apt-get"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::Lists="$1/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$1")
  mkdir -p "$1/lists/partial"
  (cd "$1" && "${apt[@]}" update && "${apt[@]}" download valgrind && dpkg-deb --extract ./*.deb .)
}

# Foundry publishes each of its programs as an npm package that holds only the binary.
install_cast() {
  local unpacked
  PATH=$1:$PATH command -v cast >/dev/null && return
  if [[ $(uname -m) != x86_64 ]] || ! command -v npm >/dev/null; then
    echo "setup: cast needs npm and x86-64, so its test will be skipped" >&2
    return
  fi
  unpacked=$(mktemp -d)
  npm pack --silent --pack-destination "$unpacked" "$(<"$lists/cast.npm")"
  tar -xzf "$unpacked"/*.tgz -C "$unpacked"
  install "$unpacked/package/bin/cast" "$1"
  rm -rf "$unpacked"
}

case ${1:-} in
  conda | apt | promtool | nginx | sshd | memcheck_arm64 | cast) "install_$1" "${@:2}" ;;
  *) fail "the route must be 'conda' or 'apt', not '${1:-}'" ;;
esac
