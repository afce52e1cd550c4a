# Every outside package. scripts/deps/ lists where they come from.

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)

if(ECSM_BUILD_SERVER OR ECSM_BUILD_TESTS)
  find_package(absl CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
endif()

if(ECSM_BUILD_SERVER)
  find_package(gRPC CONFIG REQUIRED)
  find_package(mimalloc CONFIG REQUIRED)
  find_package(prometheus-cpp CONFIG REQUIRED)
  find_package(spdlog CONFIG REQUIRED)
  find_package(ZLIB REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl>=7.87)
  pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
  pkg_check_modules(p11-kit REQUIRED p11-kit-1)
  pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)
  pkg_check_modules(yaml-cpp REQUIRED IMPORTED_TARGET yaml-cpp)

  # conda-forge's package of Boost's headers comes without a CMake package.
  find_path(BOOST_HEADERS boost/beast.hpp REQUIRED)
  add_library(Boost::headers INTERFACE IMPORTED)
  target_include_directories(Boost::headers INTERFACE ${BOOST_HEADERS})
endif()
