# The part of the command line that ecsm-admin has too.
add_library(ecsm_store_flags STATIC store_flags.cc usage.cc)
target_compile_definitions(ecsm_store_flags PRIVATE ECSM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ecsm_store_flags PUBLIC ecsm_keys PRIVATE absl::flags absl::flags_usage)

add_executable(ecsmd access_files.cc doors.cc flags.cc http_api.cc main.cc unwrapper.cc)
target_compile_definitions(ecsmd PRIVATE ECSM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ecsmd
  PRIVATE ecsm_allocator ecsm_aws_door ecsm_grpc_door ecsm_json_door ecsm_jwks ecsm_vault_door
          ecsm_store_flags absl::flags absl::flags_parse)
ecsm_compile_as_one(ecsmd)

if(ECSM_BUILD_TESTS)
  add_executable(ecsmd-failing-self-test $<TARGET_OBJECTS:ecsmd> failing_self_test.cc)
  target_link_libraries(ecsmd-failing-self-test PRIVATE $<TARGET_PROPERTY:ecsmd,LINK_LIBRARIES>)
endif()
