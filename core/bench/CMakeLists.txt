add_library(ecsm_bench STATIC
  contender.cc cpus.cc material.cc openssl_peer.cc ours.cc peer.cc report.cc)
target_include_directories(ecsm_bench PUBLIC .)
target_link_libraries(ecsm_bench PUBLIC
  ecsm::core ${CMAKE_DL_LIBS} OpenSSL::Crypto nlohmann_json::nlohmann_json
  absl::str_format absl::strings)

add_executable(ecsm-bench main.cc)
target_link_libraries(ecsm-bench PRIVATE ecsm_bench absl::flags absl::flags_parse)
