add_library(ecsm_scheduler STATIC
  backlog.cc
  calculator.cc
  cost_class.cc
  costs.cc
  cpu_budget.cc
  hand_over.cc
  idle_workers.cc
  job.cc
  key_tables.cc
  planner.cc
  scheduler.cc
  trial.cc
  work_list.cc
  worker.cc)
target_include_directories(ecsm_scheduler PUBLIC ..)
target_link_libraries(ecsm_scheduler
  PUBLIC ecsm::core absl::flat_hash_map absl::inlined_vector absl::node_hash_map absl::strings
         absl::synchronization Threads::Threads)
ecsm_compile_as_one(ecsm_scheduler)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(scheduler_test
    SOURCES tests/backlog_test.cc tests/costs_test.cc tests/cpu_budget_test.cc tests/key_tables_test.cc
            tests/planner_test.cc tests/scheduler_test.cc
    LIBRARIES ecsm_scheduler)
  target_include_directories(scheduler_test PRIVATE ${PROJECT_SOURCE_DIR}/core/verification)
endif()

add_executable(ecsm-many-cores EXCLUDE_FROM_ALL bench/lock_times.cc bench/many_cores.cc)
target_link_libraries(ecsm-many-cores PRIVATE ecsm_allocator ecsm_service absl::symbolize)
ecsm_compile_as_one(ecsm-many-cores)
