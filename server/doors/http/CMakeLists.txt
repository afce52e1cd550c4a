# Boost's headers are slow to compile, so Beast is read by one unit and Asio by one other.
add_library(ecsm_http_reader STATIC message.cc request_reader.cc)
target_link_libraries(ecsm_http_reader PUBLIC ecsm_support PRIVATE Boost::headers)

add_library(ecsm_http STATIC
  connection.cc
  http_metrics.cc
  http_server.cc
  loop.cc
  pages.cc
  probe.cc
  transport.cc)
target_link_libraries(ecsm_http
  PUBLIC ecsm_access ecsm_http_reader ecsm_scheduler ecsm_sockets prometheus-cpp::core
  PRIVATE Boost::headers)
ecsm_compile_as_one(ecsm_http_reader ecsm_http)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(http_server_test SOURCES http_server_test.cc LIBRARIES ecsm_http)
endif()
