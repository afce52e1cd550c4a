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
ecsm_compile_as_one(ecsm_key_formats)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(key_formats_test SOURCES tests/key_formats_test.cc LIBRARIES ecsm_key_formats)
endif()
