add_library(ecsm_harness OBJECT
  harness/planted.cc harness/seams.cc harness/subject.cc harness/workload.cc)
target_include_directories(ecsm_harness PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/..)
target_link_libraries(ecsm_harness PUBLIC ecsm_core_internals OpenSSL::Crypto)
target_link_options(ecsm_harness PUBLIC LINKER:--wrap=RAND_priv_bytes)

ecsm_add_test(secrets_test
  SOURCES fault_test.cc nonce_test.cc self_test_test.cc stall_test.cc
  LIBRARIES ecsm_harness)
