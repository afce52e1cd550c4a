cmake_minimum_required(VERSION 3.25)
project(ecsm VERSION 0.1.0 LANGUAGES CXX)

option(ECSM_BUILD_SERVER "Build ecsmd and ecsm-load, which need gRPC" ON)
option(ECSM_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/Defaults.cmake)
include(cmake/Dependencies.cmake)

if(ECSM_BUILD_TESTS)
  include(cmake/Testing.cmake)
endif()

add_subdirectory(core)
if(ECSM_BUILD_SERVER)
  include(cmake/Proto.cmake)
  add_subdirectory(server)
  add_subdirectory(loadtest)
  add_subdirectory(clients/pkcs11)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
