add_library(ecsm_keys STATIC
  backup.cc
  confirmer.cc
  deleted_keys.cc
  follower.cc
  key_cache.cc
  key_details.cc
  key_record.cc
  key_store.cc
  key_transaction.cc
  keyring.cc
  last_uses.cc
  maintenance.cc
  master_key.cc
  master_key_file.cc
  migration.cc
  rotation.cc
  sealer.cc
  store_location.cc
  stored_key.cc
  tally.cc
  twin_scalars.cc
  wrapped_import.cc)
target_link_libraries(ecsm_keys PUBLIC ecsm_hsm ecsm_key_formats ecsm_store absl::inlined_vector
  prometheus-cpp::core spdlog::spdlog)
ecsm_compile_as_one(ecsm_keys)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(keys_test
    SOURCES tests/key_record_test.cc tests/key_store_test.cc tests/keyring_test.cc
            tests/rotation_test.cc tests/stored_key_test.cc tests/wrapped_import_test.cc
    LIBRARIES ecsm_keys)
endif()
