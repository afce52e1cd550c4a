add_executable(ecsm-bench contender.cc cpus.cc main.cc material.cc openssl_peer.cc ours.cc peer.cc report.cc)
target_link_libraries(ecsm-bench PRIVATE
  ecsm::core ${CMAKE_DL_LIBS} OpenSSL::Crypto nlohmann_json::nlohmann_json
  absl::flags absl::flags_parse absl::str_format absl::strings)
