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
set_target_properties(ecsm-load PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(ecsm-empty-server EXCLUDE_FROM_ALL empty_server.cc)
target_link_libraries(ecsm-empty-server PRIVATE ecsm_proto absl::strings)
