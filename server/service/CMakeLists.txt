# The service knows no wire format. Those libraries' headers lie beside the ones that it needs, so
# the one that each of them always includes is hidden behind an error here.
foreach(header boost/config.hpp google/protobuf/port_def.inc grpc/support/port_platform.h)
  file(CONFIGURE OUTPUT forbidden/${header}
       CONTENT "#error service/ must not use protobuf, gRPC or HTTP\n")
endforeach()
include_directories(BEFORE ${CMAKE_CURRENT_BINARY_DIR}/forbidden)

add_library(ecsm_requests STATIC capabilities.cc sent_key.cc)
target_link_libraries(ecsm_requests PUBLIC ecsm_key_formats ecsm_scheduler)
ecsm_compile_as_one(ecsm_requests)

add_library(ecsm_key_admin STATIC fair_queue.cc key_admin.cc key_admin_changes.cc
  key_admin_settings.cc key_uses.cc rotator.cc)
target_link_libraries(ecsm_key_admin PUBLIC ecsm_access ecsm_keys ecsm_requests)
ecsm_compile_as_one(ecsm_key_admin)

add_library(ecsm_service STATIC batch.cc large_message.cc pending.cc pending_inputs.cc pending_outcome.cc service.cc)
target_link_libraries(ecsm_service PUBLIC ecsm_key_admin ecsm_metrics)
ecsm_compile_as_one(ecsm_service)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(service_test SOURCES tests/batch_test.cc tests/fair_queue_test.cc
    tests/key_uses_test.cc tests/pending_test.cc
    LIBRARIES ecsm_service)
endif()
