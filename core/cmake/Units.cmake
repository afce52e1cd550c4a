# The arithmetic is one source compiled many times: once for each curve and instruction set.

set(ECSM_CURVES P192 P224 P256 P384 P521 B163 B233 B283 B409 B571 K163 K233 K283 K409 K571)
# Over pseudo-Mersenne primes. Each has methods, and so a unit source, of its own.
set(ECSM_FOLDED_CURVES Secp256k1 Ed25519 X25519)
set(ECSM_ONLY_CURVES "" CACHE STRING "For quicker verification builds: compile only these curves")
if(ECSM_ONLY_CURVES)
  foreach(curve IN LISTS ECSM_ONLY_CURVES)
    if(NOT curve IN_LIST ECSM_CURVES AND NOT curve IN_LIST ECSM_FOLDED_CURVES)
      message(FATAL_ERROR "ECSM_ONLY_CURVES: ${curve} is not one of ${ECSM_CURVES};${ECSM_FOLDED_CURVES}")
    endif()
  endforeach()
  list(JOIN ECSM_ONLY_CURVES "|" only)
  list(FILTER ECSM_CURVES INCLUDE REGEX "^(${only})$")
  list(FILTER ECSM_FOLDED_CURVES INCLUDE REGEX "^(${only})$")
endif()

# Always optimized: unoptimized, the inline assembly runs out of registers. The vectorizer would
# load as vectors what was just stored as words, which stalls.
set(ECSM_UNIT_FLAGS -O2 -fno-tree-vectorize -fno-tree-slp-vectorize -fno-stack-protector)
# A unit picks its code by the compiler's macros, so a -march=native in CXXFLAGS must not reach it.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND ECSM_UNIT_FLAGS -march=x86-64)
endif()
set(ECSM_FLAGS_portable "")
set(ECSM_FLAGS_emulated $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mpclmul>)
set(ECSM_FLAGS_adx -mbmi -mbmi2 -madx -mavx2 -mpclmul -mprfchw)
set(ECSM_FLAGS_avx2 ${ECSM_FLAGS_adx} -mvpclmulqdq)
set(ECSM_FLAGS_ifma ${ECSM_FLAGS_avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512ifma)
# Scheduling before register allocation would lift whole scans and rows of products, and spill them.
set(ECSM_FLAGS_arm64 -DECSM_ARM64 $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
set(ECSM_FLAGS_pmull ${ECSM_FLAGS_arm64} -DECSM_PMULL -march=armv8-a+crypto)

# ecsm_add_unit(LIBRARY SOURCE CURVE TARGET BACKEND): compiles src/kernels/SOURCE.cc into LIBRARY,
# and appends the unit's name to the list LIBRARY_units.
function(ecsm_add_unit library source curve target backend)
  string(TOLOWER ${curve} header)
  set(name ${source}_${header}_${target})
  set(file ${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cc)
  file(CONFIGURE OUTPUT ${file} CONTENT [[
#define ECSM_TARGET @target@
#define ECSM_BACKEND @backend@
#define ECSM_CURVE @curve@
#define ECSM_CURVE_HEADER "parameters/@header@.h"
#define ECSM_UNIT @name@
#include "kernels/@source@.cc"  // NOLINT(bugprone-suspicious-include)
]] @ONLY)
  set_source_files_properties(${file} PROPERTIES
    COMPILE_OPTIONS "${ECSM_UNIT_FLAGS};${ECSM_FLAGS_${target}}")
  target_sources(${library} PRIVATE ${file})
  # Never for a program: Abseil knows a boolean flag by a symbol that its libraries must see.
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  set(${library}_units ${${library}_units} ${name} PARENT_SCOPE)
endfunction()

# The same for one of ECSM_FOLDED_CURVES: in lanes on a vector back end, else for one request.
function(ecsm_add_folded_unit library curve target backend)
  string(TOLOWER unit_${curve} source)
  ecsm_add_unit(${library} ${source} ${curve} ${target} ${backend})
  list(GET ${library}_units -1 name)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cc PROPERTIES
    COMPILE_DEFINITIONS "ECSM_IN_LANES=$<IN_LIST:${backend},kAvx2$<SEMICOLON>kIfma>")
  set(${library}_units ${${library}_units} PARENT_SCOPE)
endfunction()

# Compiles the hashes that the units in lanes of TARGET, ifma or emulated, share.
function(ecsm_add_lane_hashes library target)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/units/${target}_lane_hashes.cc)
  file(CONFIGURE OUTPUT ${file} CONTENT [[
#define ECSM_TARGET @target@
#include "kernels/lane_hashes.cc"  // NOLINT(bugprone-suspicious-include)
]] @ONLY)
  set_source_files_properties(${file} PROPERTIES
    COMPILE_OPTIONS "${ECSM_UNIT_FLAGS};${ECSM_FLAGS_${target}}")
  target_sources(${library} PRIVATE ${file})
endfunction()

# Writes LIBRARY_units as FILE, one ECSM_EACH_UNIT(name) to a line.
function(ecsm_list_units library file)
  list(TRANSFORM ${library}_units REPLACE "(.+)" "ECSM_EACH_UNIT(\\1)\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file} CONTENT "${text}")
  target_include_directories(${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  # ECSM_ONLY_CURVES may leave the library without a unit.
  target_sources(${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${file})
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
