# ecsmd. Includes are relative to this folder.

foreach(part support store keys audit access key_service admin)
  add_subdirectory(${part})
endforeach()

add_library(ecsm_scheduler STATIC
  scheduler/admission.cc
  scheduler/backlog.cc
  scheduler/costs.cc
  scheduler/cpu_budget.cc
  scheduler/key_tables.cc
  scheduler/kind.cc
  scheduler/policy.cc
  scheduler/scheduler.cc
  scheduler/trial.cc
  scheduler/worker.cc)
target_include_directories(ecsm_scheduler PUBLIC .)
target_link_libraries(ecsm_scheduler
  PUBLIC ecsm::core absl::flat_hash_map absl::inlined_vector absl::node_hash_map absl::strings Threads::Threads)

add_library(ecsm_metrics STATIC metrics/histogram.cc metrics/metrics.cc)
target_link_libraries(ecsm_metrics PUBLIC ecsm_scheduler absl::status prometheus-cpp::core)

add_library(ecsm_http STATIC http/address.cc http/http_server.cc)
target_include_directories(ecsm_http PUBLIC .)
# httplib calls getaddrinfo_a, which is in libanl before glibc 2.34.
target_link_libraries(ecsm_http PUBLIC absl::statusor absl::strings OpenSSL::SSL
  PRIVATE httplib::httplib anl)
# It serves only metrics and key sets, and the whole of httplib is compiled with it.
target_compile_options(ecsm_http PRIVATE -O1)

add_library(ecsm_rpc STATIC
  rpc/batch_call.cc
  rpc/call.cc
  rpc/health.cc
  rpc/health_listener.cc
  rpc/item.cc
  rpc/item_answer.cc
  rpc/offer.cc
  rpc/request_keys.cc
  rpc/rpc_server.cc
  rpc/single_call.cc
  rpc/stream_call.cc
  rpc/wire.cc)
target_link_libraries(ecsm_rpc
  PUBLIC ecsm_http ecsm_key_formats ecsm_metrics ecsm_proto absl::flat_hash_set gRPC::grpc++_reflection spdlog::spdlog)

add_executable(ecsmd flags.cc main.cc)
target_compile_definitions(ecsmd PRIVATE ECSM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ecsmd PRIVATE ecsm_key_service absl::flags absl::flags_parse)

ecsm_compile_as_one(ecsm_scheduler ecsm_metrics ecsm_rpc ecsmd)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(scheduler_test
    SOURCES tests/costs_test.cc tests/cpu_budget_test.cc tests/key_tables_test.cc
            tests/policy_test.cc tests/queue_test.cc tests/scheduler_test.cc
    LIBRARIES ecsm_scheduler)
  target_include_directories(scheduler_test PRIVATE ${PROJECT_SOURCE_DIR}/core/verification)

  add_executable(ecsmd-failing-self-test $<TARGET_OBJECTS:ecsmd> tests/failing_self_test.cc)
  target_link_libraries(ecsmd-failing-self-test PRIVATE $<TARGET_PROPERTY:ecsmd,LINK_LIBRARIES>)
endif()
