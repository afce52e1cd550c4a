add_library(ecsm_keys STATIC
  key_cache.cc
  key_record.cc
  keyring.cc
  maintenance.cc
  master_key.cc
  sealer.cc
  stored_key.cc
  key_store.cc)
target_link_libraries(ecsm_keys PUBLIC ecsm_key_formats ecsm_store absl::inlined_vector
  prometheus-cpp::core spdlog::spdlog)
ecsm_compile_as_one(ecsm_keys)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(keys_test
    SOURCES tests/keyring_test.cc tests/stored_key_test.cc
            tests/key_store_test.cc
    LIBRARIES ecsm_keys)
endif()
