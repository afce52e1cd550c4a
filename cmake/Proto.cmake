# C++ code for proto/ecsm/v1, included as "ecsm/v1/NAME.pb.h" and "ecsm/v1/NAME.grpc.pb.h",
# and for the messages of gRPC's health and reflection protocols.
#   ecsm_generated  runs protoc and compiles nothing
#   ecsm_messages   the messages, without gRPC
#   ecsm_proto      the messages and the services

set(proto_root ${PROJECT_SOURCE_DIR}/proto)
set(grpc_root ${PROJECT_SOURCE_DIR}/server/doors/grpc)
set(grpc_protos grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto)
set(generated_root ${PROJECT_BINARY_DIR}/generated)
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${proto_root} ${proto_root}/ecsm/v1/*.proto)
file(MAKE_DIRECTORY ${generated_root})

foreach(proto IN LISTS protos grpc_protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated_root}/${proto})
  list(APPEND generated ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
  list(APPEND message_sources ${stem}.pb.cc)
  if(proto IN_LIST protos)
    list(APPEND service_sources ${stem}.grpc.pb.cc)
  endif()
endforeach()
list(TRANSFORM protos PREPEND ${proto_root}/)
list(TRANSFORM grpc_protos PREPEND ${grpc_root}/)
list(APPEND protos ${grpc_protos})

add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=${proto_root} --proto_path=${grpc_root}
          --cpp_out=${generated_root}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          --grpc_out=${generated_root} ${protos}
  DEPENDS ${protos}
  COMMENT "Generating C++ from proto/"
  VERBATIM)
add_custom_target(ecsm_generated DEPENDS ${generated})

add_library(ecsm_messages STATIC ${message_sources})
add_dependencies(ecsm_messages ecsm_generated)
target_include_directories(ecsm_messages SYSTEM PUBLIC ${generated_root})
target_link_libraries(ecsm_messages PUBLIC protobuf::libprotobuf)
target_compile_options(ecsm_messages PRIVATE -w)

add_library(ecsm_proto STATIC ${service_sources})
target_link_libraries(ecsm_proto PUBLIC ecsm_messages gRPC::grpc++)
target_compile_options(ecsm_proto PRIVATE -w)
ecsm_compile_as_one(ecsm_proto)
