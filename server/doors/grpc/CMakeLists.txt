add_library(ecsm_grpc_door STATIC
  credentials.cc
  grpc_door.cc
  handlers.cc
  health.cc
  large.cc late_refusals.cc
  messages.cc
  network_thread.cc
  reflection.cc
  rpc.cc
  stream.cc
  tls_buffers.cc
  transfer_guard.cc
  unary.cc)
target_link_libraries(ecsm_grpc_door
  PUBLIC ecsm_service ecsm_sockets PRIVATE ecsm_allocator ecsm_doors_exchange Boost::headers gRPC::grpc++ ZLIB::ZLIB
          ${CMAKE_DL_LIBS})
ecsm_compile_as_one(ecsm_grpc_door)
