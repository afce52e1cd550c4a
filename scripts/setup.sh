#!/usr/bin/env bash
# Installs one group of dependencies from scripts/deps/, unless it is there already.
#
#   setup.sh conda GROUP PREFIX   GROUP.yml into the conda environment PREFIX
#   setup.sh apt GROUP            GROUP.apt into the system, through sudo unless run as root
set -euo pipefail

lists=$(dirname "$0")/deps

install_conda() {
  local list=$lists/$1.yml prefix=$2 conda stamp
  stamp=$prefix/installed-$(sha256sum <"$list" | cut -c 1-16)
  [[ ! -e $stamp ]] || return 0
  if ! conda=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "setup: the '$1' dependencies need micromamba, mamba or conda on PATH" >&2
    exit 1
  fi
  echo "Installing $list into $prefix"
  [[ ! -d $prefix/conda-meta ]] || rm -rf "$prefix"
  "$conda" env create --quiet --yes --prefix "$prefix" --file "$list"
  touch "$stamp"
}

install_apt() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "setup: put micromamba, mamba or conda on PATH; only Debian and Ubuntu do without" >&2
    exit 1
  fi
  while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done <"$lists/$1.apt"
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

case ${1:-} in
  conda | apt) "install_$1" "${@:2}" ;;
  *)
    echo "setup: the route must be 'conda' or 'apt', not '${1:-}'" >&2
    exit 2
    ;;
esac
