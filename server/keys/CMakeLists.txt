add_library(ecsm_key_formats STATIC
  asn1_keys.cc
  asn1_structures.cc
  curve_names.cc
  explicit_curves.cc
  jwk.cc
  key_formats.cc
  key_name.cc)
target_link_libraries(ecsm_key_formats
  PUBLIC ecsm::core ecsm_support PRIVATE nlohmann_json::nlohmann_json)

add_library(ecsm_keys STATIC
  key_cache.cc
  key_record.cc
  keyring.cc
  maintenance.cc
  master_key.cc
  sealer.cc
  stored_key.cc
  vault.cc
  vault_flags.cc)
target_link_libraries(ecsm_keys PUBLIC ecsm_key_formats ecsm_store absl::inlined_vector
  PRIVATE absl::flags)
ecsm_compile_as_one(ecsm_key_formats ecsm_keys)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(keys_test
    SOURCES tests/key_formats_test.cc tests/keyring_test.cc tests/stored_key_test.cc
            tests/vault_test.cc
    LIBRARIES ecsm_keys)
endif()
