add_library(ecsm_oracle STATIC constructed_scalars.cc edwards_oracle.cc oracle.cc)
target_include_directories(ecsm_oracle PUBLIC .)
target_link_libraries(ecsm_oracle PUBLIC ecsm::core OpenSSL::Crypto)

# The ifma units of these curves once more, with their instructions emulated.
add_library(ecsm_folded_emulated STATIC)
target_link_libraries(ecsm_folded_emulated PUBLIC ecsm_core_internals)
target_include_directories(ecsm_folded_emulated INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
foreach(curve IN LISTS ECSM_FOLDED_CURVES)
  ecsm_add_folded_unit(ecsm_folded_emulated ${curve} emulated kIfma)
endforeach()
ecsm_add_lane_hashes(ecsm_folded_emulated emulated)
target_compile_definitions(ecsm_folded_emulated PRIVATE ECSM_CHECK_BOUNDS)
ecsm_list_units(ecsm_folded_emulated folded_emulated_units.inc)

ecsm_add_test(core_test
  SOURCES curve25519_keys_test.cc ecdh_test.cc ecdsa_test.cc ed25519_test.cc every_backend.cc
    keys_test.cc team_test.cc x25519_test.cc
  LIBRARIES ecsm_folded_emulated ecsm_oracle)
