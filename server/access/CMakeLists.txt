add_library(ecsm_access STATIC
  access_policy.cc
  accounts.cc
  admission.cc
  authenticator.cc
  caller.cc
  certificate_name.cc
  chain_checker.cc
  check_queue.cc
  identity.cc
  issuer.cc
  issuer_keys.cc
  jwt.cc
  key_set.cc
  policy_fields.cc
  pool.cc
  rate_limiter.cc
  tls_identity.cc
  token.cc
  workloads.cc
  yaml_document.cc)
target_link_libraries(ecsm_access
  PUBLIC ecsm_audit ecsm_key_formats ecsm_scheduler OpenSSL::SSL prometheus-cpp::core
  PRIVATE absl::flat_hash_set nlohmann_json::nlohmann_json PkgConfig::yaml-cpp spdlog::spdlog)
ecsm_compile_as_one(ecsm_access)

# Apart, so that only a program which calls it loads libcurl.
add_library(ecsm_https_get STATIC https_get.cc)
target_link_libraries(ecsm_https_get PUBLIC ecsm_support PRIVATE PkgConfig::libcurl)
target_link_libraries(ecsm_access INTERFACE ecsm_https_get)

add_executable(ecsm-access-bench EXCLUDE_FROM_ALL access_bench.cc)
target_link_libraries(ecsm-access-bench PRIVATE ecsm_access)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(access_test
    SOURCES tests/admission_test.cc tests/authenticator_test.cc tests/check_queue_test.cc
            tests/issuer_test.cc tests/policy_test.cc
    LIBRARIES ecsm_access)
endif()
