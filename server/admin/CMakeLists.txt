add_executable(ecsm-admin main.cc)
target_link_libraries(ecsm-admin
  PRIVATE ecsm_allocator ecsm_access ecsm_store_flags absl::flags_parse absl::str_format)
