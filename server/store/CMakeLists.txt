add_library(ecsm_store STATIC
  connection.cc
  folder_leases.cc
  postgres.cc
  schema.cc
  sqlite_connection.cc
  sqlite_descriptor.cc
  sqlite_file.cc
  store.cc
  table_leases.cc
  tables.cc
  uses.cc)
target_link_libraries(ecsm_store
  PUBLIC ecsm_support absl::function_ref absl::span PRIVATE PkgConfig::libpq PkgConfig::sqlite3)
ecsm_compile_as_one(ecsm_store)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(store_test SOURCES store_test.cc LIBRARIES ecsm_store)
endif()
