#!/usr/bin/env bash
# Runs the named checks, or all of them, and fails if any does. Start it with `make lint`.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

# on_files COMMAND... -- PATTERN...: runs the command on the repository's files that match.
on_files() {
  local command=()
  while [[ $1 != -- ]]; do
    command+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard "$@" |
    xargs -0 --no-run-if-empty "${command[@]}"
}

check_format() { on_files clang-format --dry-run --Werror -- '*.h' '*.cc'; }
check_proto() { buf lint proto; }
check_ruff() { ruff check --quiet . && ruff format --quiet --check .; }
check_shell() { on_files shellcheck -- '*.sh' .ci/run; }

check_tidy() {
  command -v valgrind >/dev/null || scripts/setup.sh apt valgrind # A test includes its header.
  # shellcheck disable=SC2086 # FILES is a list.
  python3 scripts/tidy.py "${BUILD:-build}" ${FILES:-}
}

# Tests carry no annotations, so mypy reads only the source.
check_types() {
  (cd clients/python && mypy) &&
    on_files mypy --strict -- '*.py' ':!clients/python' ':!*/tests/*'
}

check_go() {
  if ! command -v go >/dev/null; then
    echo "skipped: Go is not installed"
    return
  fi
  ! gofmt -l clients/go | grep . && go -C clients/go vet ./...
}

(($#)) || set -- format proto ruff shell types go tidy
failed=()
for check; do
  echo "== $check"
  "check_$check" || failed+=("$check")
done
if ((${#failed[@]})); then
  echo "lint: failed: ${failed[*]}" >&2
  exit 1
fi
