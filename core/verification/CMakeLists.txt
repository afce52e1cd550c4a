# The checks of docs/verification.md. scripts/verify.sh builds and runs those that CTest does not.

add_library(ecsm_harness OBJECT
  harness/planted.cc harness/seams.cc harness/subject.cc harness/workload.cc)
target_include_directories(ecsm_harness PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/..)
target_link_libraries(ecsm_harness PUBLIC ecsm_core_internals OpenSSL::Crypto)
target_link_options(ecsm_harness PUBLIC LINKER:--wrap=RAND_priv_bytes)
ecsm_compile_as_one(ecsm_harness)

ecsm_add_test(secrets_test
  SOURCES fault_test.cc nonce_test.cc release_check_test.cc self_test_test.cc stall_test.cc
  LIBRARIES ecsm_harness)

# ecsm_add_check(NAME SOURCES file... LIBRARIES target...): a test that is built only when asked for.
function(ecsm_add_check name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ecsm_harness ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O1)
endfunction()

# ecsm_add_variant(NAME): a library for more compilations of the units, which clang-tidy has seen.
function(ecsm_add_variant name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  target_link_libraries(${name} PRIVATE ecsm_core_internals)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# The AVX-512 units with their instructions emulated.
ecsm_add_variant(ecsm_emulated)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(curve IN LISTS ECSM_CURVES)
    ecsm_add_unit(ecsm_emulated unit_lanes ${curve} emulated kIfma)
    if(curve MATCHES "^P")
      ecsm_add_unit(ecsm_emulated unit_packed ${curve} emulated kIfma)
    endif()
  endforeach()
  foreach(curve IN LISTS ECSM_FOLDED_CURVES)
    ecsm_add_folded_unit(ecsm_emulated ${curve} emulated kIfma)
  endforeach()
  ecsm_add_lane_hashes(ecsm_emulated emulated)
endif()
ecsm_list_units(ecsm_emulated emulated_units.inc)
target_include_directories(ecsm_harness INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

ecsm_add_check(agreement_test
  SOURCES agreement_test.cc batch_hash_test.cc half_length_test.cc harness/emulated.cc
  LIBRARIES ecsm_emulated ecsm_oracle)
ecsm_add_check(constant_time_test
  SOURCES constant_time_test.cc harness/emulated.cc LIBRARIES ecsm_emulated)
# valgrind's header is the system's, and conda's compiler does not look there.
target_compile_options(constant_time_test PRIVATE -idirafter/usr/include)

ecsm_add_check(residue_test SOURCES residue_test.cc)
ecsm_add_check(sanitizer_test SOURCES sanitizer_test.cc)
ecsm_add_check(tiny_curve_test SOURCES tiny/tiny_curve_test.cc)
# GCC cannot see that a table which is built in a loop is filled before it is read.
target_compile_options(tiny_curve_test PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

ecsm_add_check(field_test SOURCES fields/field_test.cc LIBRARIES ecsm_oracle)
set(targets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND targets emulated adx avx2 ifma)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND targets pmull)  # The code of arm64, and PMULL.
endif()
foreach(target IN LISTS targets)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/probes_${target}.cc)
  file(CONFIGURE OUTPUT ${file} CONTENT
    "#include \"fields/probes.cc\"  // NOLINT(bugprone-suspicious-include)\n")
  set_source_files_properties(${file} PROPERTIES
    COMPILE_OPTIONS "${ECSM_UNIT_FLAGS};${ECSM_FLAGS_${target}}"
    COMPILE_DEFINITIONS "ECSM_TARGET=${target};ECSM_PROBES=probes_${target};\
ECSM_IN_LANES=$<NOT:$<IN_LIST:${target},portable$<SEMICOLON>adx$<SEMICOLON>pmull>>")
  target_sources(field_test PRIVATE ${file})
endforeach()

add_executable(timing_report EXCLUDE_FROM_ALL timing_report.cc)
target_link_libraries(timing_report PRIVATE ecsm_harness)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  ecsm_add_check(trace_test SOURCES trace_test.cc harness/disassembly.cc harness/tracer.cc)

  # One curve of each family, with every call left as a call.
  ecsm_add_variant(ecsm_uninlined)
  set(ECSM_FLAGS_uninlined -O1 -fno-inline)
  foreach(curve P192 B163 K163)
    ecsm_add_unit(ecsm_uninlined unit_one_request ${curve} uninlined kPortable)
  endforeach()
  foreach(curve IN LISTS ECSM_FOLDED_CURVES)
    ecsm_add_folded_unit(ecsm_uninlined ${curve} uninlined kPortable)
  endforeach()
  ecsm_list_units(ecsm_uninlined uninlined_units.inc)
  ecsm_add_check(call_graph_test
    SOURCES call_graph_test.cc harness/disassembly.cc LIBRARIES ecsm_uninlined)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  ecsm_add_check(without_pmull_test SOURCES without_pmull_test.cc)
  target_link_options(without_pmull_test PRIVATE LINKER:--wrap=getauxval)
endif()

# With Clang they link libFuzzer. Elsewhere they only compile.
foreach(parser point signature)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(${parser}_fuzz EXCLUDE_FROM_ALL fuzz/${parser}_fuzz.cc)
    target_link_options(${parser}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${parser}_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/${parser}_fuzz.cc)
  endif()
  target_include_directories(${parser}_fuzz PRIVATE .)
  target_link_libraries(${parser}_fuzz PRIVATE ecsm_core_internals ecsm_oracle)
endforeach()
