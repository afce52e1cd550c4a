# A project of its own, which verify.sh configures with Clang. It instruments the server's parsers
# and links the core of the ordinary build, ECSM_CORE_LIBRARY, which has fuzzers of its own.
cmake_minimum_required(VERSION 3.25)
project(ecsm_server_fuzz LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(ECSM_BUILD_SERVER ON)
include(${root}/cmake/Defaults.cmake)
include(${root}/cmake/Dependencies.cmake)
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

add_library(ecsm::core STATIC IMPORTED)
set_target_properties(ecsm::core PROPERTIES
  IMPORTED_LOCATION ${ECSM_CORE_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${root}/core/include
  INTERFACE_LINK_LIBRARIES OpenSSL::Crypto)
foreach(part support store key_formats keys audit access)
  add_subdirectory(../${part} ${part} EXCLUDE_FROM_ALL)
endforeach()

foreach(parser key policy)
  add_executable(${parser}_fuzz ${parser}_fuzz.cc)
  target_link_libraries(${parser}_fuzz PRIVATE ecsm_access)
endforeach()

# Of these folders only the readers are built.
foreach(door http api aws vault)
  add_subdirectory(../doors/${door} ${door} EXCLUDE_FROM_ALL)
endforeach()
add_executable(http_fuzz http_fuzz.cc)
target_link_libraries(http_fuzz PRIVATE ecsm_vault_reader)
add_executable(body_fuzz body_fuzz.cc)
target_link_libraries(body_fuzz PRIVATE ecsm_aws_reader ecsm_vault_reader nlohmann_json::nlohmann_json)
