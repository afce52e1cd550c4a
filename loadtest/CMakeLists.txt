add_executable(ecsm-load
  driver/core_rate.cc
  driver/main.cc
  driver/options.cc
  driver/senders.cc
  driver/tally.cc
  driver/workload.cc)
target_link_libraries(ecsm-load
  PRIVATE ecsm::core ecsm_proto absl::flags absl::flags_parse absl::statusor
          nlohmann_json::nlohmann_json)
ecsm_compile_as_one(ecsm-load)

add_executable(ecsm-empty-server EXCLUDE_FROM_ALL empty_server.cc)
target_link_libraries(ecsm-empty-server PRIVATE ecsm_proto absl::strings)
