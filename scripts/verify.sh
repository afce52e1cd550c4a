#!/usr/bin/env bash
# Runs the named checks of docs/verification.md, or all of them, and fails if any does.
# Start it with `make verify`. A check that needs other flags builds in a folder BUILD-NAME.
set -euo pipefail
cd "$(dirname "$0")/.."

build=${BUILD:-build}
jobs=${JOBS:-$(nproc)}
setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(setting CMAKE_COMMAND)
prefix=$(setting CMAKE_PREFIX_PATH)
project=.

# need PROGRAM GROUP: installs scripts/deps/GROUP.apt unless the program is there.
need() { command -v "$1" >/dev/null || scripts/setup.sh apt "$2"; }

# configure NAME CURVES OPTION...: sets `build` to a new folder. $CURVES overrides the curves.
configure() {
  local folder=$build-$1 curves=${CURVES:-$2}
  "$cmake" -S "$project" -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_MAKE_PROGRAM="$(setting CMAKE_MAKE_PROGRAM)" -DCMAKE_PREFIX_PATH="$prefix" \
    -DECSM_BUILD_SERVER=OFF -UECSM_ONLY_CURVES ${curves:+"-DECSM_ONLY_CURVES=${curves// /;}"} "${@:3}"
  build=$folder
}

configure_clang() {
  need clang++-19 clang
  need llvm-symbolizer-19 clang
  # conda's libraries need conda's C++ library, which is newer than the system's.
  configure "$@" -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_EXE_LINKER_FLAGS="${prefix:+-L$prefix/lib -Wl,-rpath,$prefix/lib}"
}

compile() { "$cmake" --build "$build" --parallel "$jobs" --target "$@" -- --quiet; }

# sharded COMMAND...: shares a GoogleTest program's tests among the jobs. Tests differ widely in
# length, so there are more shards than jobs.
sharded() {
  local shards=$((3 * jobs + 1))
  seq 0 $((shards - 1)) | GTEST_TOTAL_SHARDS=$shards GTEST_BRIEF=1 \
    xargs -P "$jobs" -I % env GTEST_SHARD_INDEX=% "$@"
}

run_tests() {
  compile "$@"
  for program; do sharded "$build/bin/$program"; done
}

on_x86() {
  [[ $(uname -m) == x86_64 ]] && return
  echo "skipped: this needs an x86-64 processor"
  return 1
}

check_agreement() { run_tests agreement_test; }
check_fields() { run_tests field_test; }
check_tiny() { run_tests tiny_curve_test; }
check_wiping() { run_tests residue_test; }

# under_memcheck PROGRAM VALGRIND...
under_memcheck() {
  local memcheck=("${@:2}" --quiet --error-limit=no --leak-check=no)
  "${memcheck[@]}" --log-file=/dev/null "$build/bin/$1" --gtest_brief=1 \
    --gtest_filter='ConstantTimeCheck.*'
  sharded "${memcheck[@]}" "$build/bin/$1" --gtest_filter='ConstantTime.*'
}

check_valgrind() {
  need valgrind valgrind
  local programs=(constant_time_test)
  if [[ $(setting ECSM_BUILD_SERVER) == ON ]]; then programs+=(codecs_constant_time_test); fi
  compile "${programs[@]}"
  for program in "${programs[@]}"; do under_memcheck "$program" valgrind; done
}

check_traces() { if on_x86; then run_tests trace_test; fi; }
check_symbols() { if on_x86; then run_tests call_graph_test; fi; }

check_clang() {
  configure_clang clang ""
  check_agreement
  check_valgrind
  check_traces
  check_wiping
}

check_tsan() {
  # The scheduler's tests use P-256 and P-384.
  CURVES="P256 P384 ${CURVES:-B163 K163 Secp256k1 Ed25519}" \
    configure_clang tsan "" -DECSM_BUILD_SERVER=ON -DCMAKE_CXX_FLAGS="-fsanitize=thread -g1"
  compile sanitizer_test secrets_test scheduler_test studies_test
  export TSAN_OPTIONS=halt_on_error=1 GTEST_BRIEF=1
  "$build/bin/sanitizer_test" --gtest_filter='ThreadSanitizer.*'
  "$build/bin/secrets_test" --gtest_filter='Stalls.*:*AcrossLanesAndThreads*'
  "$build/bin/scheduler_test"
  "$build/bin/studies_test"
}

configure_asan() {
  # NDEBUG_SANITIZER keeps Abseil's tables laid out as in its uninstrumented libraries.
  configure_clang asan "" -DECSM_BUILD_SERVER=ON -DCMAKE_CXX_FLAGS="-g1 \
-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
-DECSM_CHECK_BOUNDS -DNDEBUG_SANITIZER"
  # Protocol Buffers marks its spare capacity only in the half of its code that is instrumented.
  export ASAN_OPTIONS=detect_container_overflow=0:allow_user_poisoning=0
}

check_asan() {
  configure_asan
  compile sanitizer_test
  "$build/bin/sanitizer_test" --gtest_brief=1 --gtest_filter='AddressSanitizer.*'
  run_tests core_test secrets_test scheduler_test
  compile ecsmd ecsmd-failing-self-test ecsm-admin

  # A server may fail after its last answer, where no test would notice. The tests left out need
  # a small process and mlock, which the sanitizer ignores.
  local reports status=0
  reports=$(mktemp -d)
  ASAN_OPTIONS+=":log_path=$reports/report" ECSMD=$(realpath "$build/bin/ecsmd") \
    pytest --quiet -ra -k "not an_idle_server_is_small and not locked_in_memory" \
    server/tests/test_{access,bad_input,crypto_service,health,tls}.py \
    server/tests/test_{key_service,key_store,server_lifecycle,server_tables}.py || status=1
  if grep -r "" "$reports"; then status=1; fi
  rm -r "$reports"
  return $status
}

check_fuzz() {
  configure_asan
  for parser in point signature; do
    compile ${parser}_fuzz
    mkdir -p "$build/corpus/$parser"
    "$build/bin/${parser}_fuzz" "$build/corpus/$parser" -max_total_time="${FUZZ_SECONDS:-10}" \
      -max_len=200 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
      -artifact_prefix="$build/$parser-"
  done
}

check_fuzz_server() {
  compile ecsm_core
  CURVES="" project=server/fuzz configure_clang fuzz "" \
    -DECSM_CORE_LIBRARY="$(realpath "$build/core/libecsm_core.a")"
  compile key_fuzz policy_fuzz token_fuzz http_fuzz body_fuzz
  server/fuzz/run.sh "$build" "${FUZZ_SECONDS:-10}"
}

check_pkcs11() {
  compile ecsmd ecsm-pkcs11-{address,thread} pkcs11-stress-{address,thread}
  ECSM_PKCS11_SANITIZERS="address thread" pytest --quiet clients/pkcs11/tests/test_pkcs11_guest.py \
    -k threads_and_forks
}

check_x86() {
  on_x86 || return 0
  need qemu-x86_64 qemu
  compile ecsmd
  pytest --quiet -ra clients/python/tests/test_other_processors.py
}

configure_arm64() {
  need qemu-aarch64 qemu
  cross=$ECSM_DEPS/cross
  local libraries=$ECSM_DEPS/arm64
  scripts/setup.sh conda cross "$cross"
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.28 scripts/setup.sh conda arm64 "$libraries"
  local target=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_CXX_COMPILER="$cross/bin/aarch64-conda-linux-gnu-g++")
  scripts/setup.sh apt googletest
  "$cmake" -S /usr/src/googletest -B "$libraries/googletest" --log-level=WARNING "${target[@]}" \
    -DCMAKE_C_COMPILER="$cross/bin/aarch64-conda-linux-gnu-gcc" -DCMAKE_INSTALL_MESSAGE=NEVER \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_PREFIX="$libraries"
  "$cmake" --build "$libraries/googletest" --parallel "$jobs" --target install
  prefix=$libraries configure arm64 "" "${target[@]}"
  export QEMU_LD_PREFIX=$cross/aarch64-conda-linux-gnu/sysroot QEMU_CPU=neoverse-n1
}

check_arm64() {
  configure_arm64
  local programs=(field_test agreement_test core_test residue_test without_pmull_test)
  compile "${programs[@]}"
  for program in "${programs[@]}"; do sharded qemu-aarch64 "$build/bin/$program"; done
}

# valgrind's own ARM64 build, itself under qemu.
check_arm64_valgrind() {
  need valgrind valgrind # For its header.
  configure_arm64
  local root=$ECSM_DEPS/memcheck-arm64
  scripts/setup.sh memcheck_arm64 "$root"
  export VALGRIND_LIB=$root/usr/libexec/valgrind VALGRIND_LAUNCHER=$root/usr/bin/valgrind
  compile constant_time_test
  under_memcheck constant_time_test qemu-aarch64 "$VALGRIND_LIB/memcheck-arm64-linux"
}

# A report, which runs only when it is named.
check_arm64_model() {
  need llvm-mca-19 clang
  configure_arm64
  compile ecsm-trace
  local peers=$ECSM_DEPS/peers tools=$cross/bin/aarch64-conda-linux-gnu
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs make -C core/bench/peers OUT="$peers" CMAKE="$cmake" \
    CC="$tools-gcc" CXX="$tools-g++" "$peers/arm64/aws_lc.so"
  python3 core/bench/model/cycles.py "$build/bin/ecsm-trace" "$peers/arm64/aws_lc.so"
}

check_timing() {
  compile timing_report
  "$build/bin/timing_report" "${TIMING_SECONDS:-1}"
}

(($#)) || set -- agreement fields tiny valgrind traces symbols wiping clang tsan asan fuzz \
  fuzz-server pkcs11 x86 arm64 arm64-valgrind timing
failed=()
for check; do
  echo "== $check"
  SECONDS=0
  # Not `check || ...`, which would turn `set -e` off inside the check.
  set +e
  (
    set -e
    "check_${check//-/_}"
  )
  status=$?
  ((status == 0)) || failed+=("$check")
  echo "== $check took $SECONDS s"
done
if ((${#failed[@]})); then
  echo "verify: failed: ${failed[*]}" >&2
  exit 1
fi
