add_library(ecsm_access STATIC access_policy.cc identity.cc caller.cc tls_identity.cc token.cc)
target_link_libraries(ecsm_access
  PUBLIC ecsm_audit ecsm_key_formats OpenSSL::SSL PRIVATE PkgConfig::yaml-cpp)
ecsm_compile_as_one(ecsm_access)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(access_test SOURCES access_test.cc LIBRARIES ecsm_access)
endif()
