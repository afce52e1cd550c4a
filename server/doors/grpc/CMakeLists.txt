add_library(ecsm_rpc STATIC
  batch_call.cc
  call.cc
  health.cc
  health_listener.cc
  item.cc
  item_answer.cc
  rpc_server.cc
  single_call.cc
  stream_call.cc
  wire.cc)
target_link_libraries(ecsm_rpc
  PUBLIC ecsm_access ecsm_doors_operations ecsm_http ecsm_key_formats ecsm_metrics ecsm_proto absl::flat_hash_set gRPC::grpc++_reflection spdlog::spdlog)
ecsm_compile_as_one(ecsm_rpc)
