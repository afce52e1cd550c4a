add_library(ecsm_audit STATIC audit_log.cc)
target_link_libraries(ecsm_audit PUBLIC ecsm_support PRIVATE nlohmann_json::nlohmann_json)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(audit_test SOURCES audit_log_test.cc LIBRARIES ecsm_audit)
endif()
