include(cmake/Units.cmake)

add_library(ecsm_core STATIC
  src/ct/secret.cc
  src/kernels/dispatch.cc
  src/kernels/kernel_set.cc
  src/scheme/curve25519_keys.cc
  src/scheme/ecdh.cc
  src/scheme/ecdsa_sign.cc
  src/scheme/ecdsa_verify.cc
  src/scheme/ed25519.cc
  src/scheme/ed25519_parts.cc
  src/scheme/engine.cc
  src/scheme/hasher.cc
  src/scheme/key_generation.cc
  src/scheme/key_table.cc
  src/scheme/keys.cc
  src/scheme/names.cc
  src/scheme/nonce.cc
  src/scheme/release_check.cc
  src/scheme/self_test.cc
  src/scheme/sha512_batch.cc
  src/scheme/signature_format.cc
  src/scheme/x25519.cc
  src/team/helper_pool.cc
  src/team/team.cc
)
add_library(ecsm::core ALIAS ecsm_core)
target_include_directories(ecsm_core
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_compile_features(ecsm_core PUBLIC cxx_std_20)
target_link_libraries(ecsm_core PUBLIC Threads::Threads PRIVATE OpenSSL::Crypto)

foreach(curve IN LISTS ECSM_CURVES)
  ecsm_add_unit(ecsm_core unit_one_request ${curve} portable kPortable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ecsm_add_unit(ecsm_core unit_one_request ${curve} adx kAdx)
    ecsm_add_unit(ecsm_core unit_lanes ${curve} avx2 kAvx2)
    ecsm_add_unit(ecsm_core unit_lanes ${curve} ifma kIfma)
    if(curve MATCHES "^P")
      ecsm_add_unit(ecsm_core unit_packed ${curve} ifma kIfma)
    endif()
    if(curve STREQUAL P384)
      ecsm_add_unit(ecsm_core unit_two_way ${curve} avx2 kAvx2)
    endif()
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    if(curve MATCHES "^P")
      ecsm_add_unit(ecsm_core unit_one_request ${curve} arm64 kArm64)
    else()
      ecsm_add_unit(ecsm_core unit_one_request ${curve} pmull kArm64)
    endif()
  endif()
endforeach()
foreach(curve IN LISTS ECSM_FOLDED_CURVES)
  ecsm_add_folded_unit(ecsm_core ${curve} portable kPortable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ecsm_add_folded_unit(ecsm_core ${curve} adx kAdx)
    ecsm_add_folded_unit(ecsm_core ${curve} avx2 kAvx2)
    ecsm_add_folded_unit(ecsm_core ${curve} ifma kIfma)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    ecsm_add_folded_unit(ecsm_core ${curve} arm64 kArm64)
  endif()
endforeach()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  ecsm_add_lane_hashes(ecsm_core ifma)
endif()
ecsm_list_units(ecsm_core units.inc)

if(ECSM_BUILD_TESTS)
  # For code that looks inside the library.
  add_library(ecsm_core_internals INTERFACE)
  target_include_directories(ecsm_core_internals INTERFACE src)
  target_link_libraries(ecsm_core_internals INTERFACE ecsm::core)

  add_subdirectory(tests)
  add_subdirectory(verification)
  add_subdirectory(bench)
  add_subdirectory(studies)
endif()
