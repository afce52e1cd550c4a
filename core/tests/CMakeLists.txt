add_library(ecsm_oracle STATIC oracle.cc)
target_include_directories(ecsm_oracle PUBLIC .)
target_link_libraries(ecsm_oracle PUBLIC ecsm::core OpenSSL::Crypto)

ecsm_add_test(core_test
  SOURCES ecdh_test.cc ecdsa_test.cc every_backend.cc keys_test.cc team_test.cc
  LIBRARIES ecsm_oracle)
