add_library(ecsm_key_formats STATIC
  asn1_keys.cc
  asn1_structures.cc
  certificate_chain.cc
  curve_names.cc
  explicit_curves.cc
  jwk.cc
  key_formats.cc
  key_name.cc
  secret_json.cc)
target_link_libraries(ecsm_key_formats
  PUBLIC ecsm::core ecsm_support PRIVATE nlohmann_json::nlohmann_json)
ecsm_compile_as_one(ecsm_key_formats)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(key_formats_test SOURCES tests/key_formats_test.cc LIBRARIES ecsm_key_formats)

  # scripts/verify.sh builds this, and runs it under valgrind, whose header is the system's.
  add_executable(codecs_constant_time_test EXCLUDE_FROM_ALL tests/constant_time_test.cc)
  target_link_libraries(codecs_constant_time_test
    PRIVATE ecsm_access ecsm_core_internals ecsm_keys GTest::gtest_main)
  target_compile_options(codecs_constant_time_test PRIVATE -O1 -idirafter/usr/include)
endif()
