# A project of its own, which verify.sh configures with Clang. It instruments the server's parsers
# and links the core of the ordinary build, ECSM_CORE_LIBRARY, which has fuzzers of its own.
cmake_minimum_required(VERSION 3.25)
project(ecsm_server_fuzz LANGUAGES CXX)

get_filename_component(root ../.. ABSOLUTE)
set(ECSM_BUILD_SERVER ON)
include(${root}/cmake/Defaults.cmake)
include(${root}/cmake/Dependencies.cmake)
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
# Keeps Abseil's tables laid out as in the libraries, which are not instrumented.
add_compile_definitions(NDEBUG_SANITIZER)
add_link_options(-fsanitize=fuzzer,address,undefined)

add_library(ecsm::core STATIC IMPORTED)
set_target_properties(ecsm::core PROPERTIES
  IMPORTED_LOCATION ${ECSM_CORE_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${root}/core/include
  INTERFACE_LINK_LIBRARIES OpenSSL::Crypto)
# Of these folders only the readers are built.
foreach(part support key_formats doors/http doors/api doors/aws doors/vault)
  add_subdirectory(../${part} ${part} EXCLUDE_FROM_ALL)
endforeach()

add_executable(key_fuzz key_fuzz.cc)
target_link_libraries(key_fuzz PRIVATE ecsm_key_formats)

# The rest of access/ would bring the scheduler, the audit log and the metrics with it.
set(policy_sources access_policy.cc certificate_name.cc identity.cc issuer.cc jwt.cc key_set.cc
  policy_fields.cc token.cc yaml_document.cc)
list(TRANSFORM policy_sources PREPEND ../access/)
add_library(policy_readers STATIC ${policy_sources})
target_link_libraries(policy_readers
  PUBLIC ecsm_key_formats absl::flat_hash_set nlohmann_json::nlohmann_json PkgConfig::yaml-cpp)
foreach(reader policy token)
  add_executable(${reader}_fuzz ${reader}_fuzz.cc)
  target_link_libraries(${reader}_fuzz PRIVATE policy_readers)
endforeach()

add_executable(http_fuzz http_fuzz.cc)
target_link_libraries(http_fuzz PRIVATE ecsm_vault_reader)

# It makes the API's messages from their descriptors, which spares compiling generated code.
set(descriptors ${PROJECT_BINARY_DIR}/descriptors)
file(GLOB protos CONFIGURE_DEPENDS ${root}/proto/ecsm/v1/*.proto)
add_custom_command(OUTPUT ${descriptors} DEPENDS ${protos} VERBATIM
  COMMAND protobuf::protoc --proto_path=${root}/proto --include_imports
          --descriptor_set_out=${descriptors} ${protos})
add_executable(body_fuzz body_fuzz.cc ../doors/json/proto_json.cc ${descriptors})
target_compile_definitions(body_fuzz PRIVATE ECSM_DESCRIPTORS="${descriptors}")
target_link_libraries(body_fuzz
  PRIVATE ecsm_aws_reader ecsm_vault_reader nlohmann_json::nlohmann_json protobuf::libprotobuf)
ecsm_compile_as_one(policy_readers body_fuzz)
