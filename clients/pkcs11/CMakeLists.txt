# libecsm-pkcs11.so is loaded by other people's programs. So it carries its own C++ library, hidden,
# and needs only glibc and OpenSSL 3.0 of the system.

set(sources
  api.cc bearer.cc call.cc calls_keys.cc calls_library.cc calls_objects.cc calls_session.cc
  calls_signatures.cc config.cc connection.cc curves.cc function_list.cc library.cc log.cc
  objects.cc replicas.cc signature.cc socket.cc tls.cc token.cc)
list(TRANSFORM sources PREPEND src/)
# The server's constant-time text. Unused sections are dropped, and with them all need of Abseil.
set(support ${PROJECT_SOURCE_DIR}/server/support)
list(APPEND sources ${support}/codecs.cc ${support}/secret_text.cc ${support}/text.cc)
# These two read the large headers, and so compile beside the rest.
set_source_files_properties(src/api.cc src/connection.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(ecsm_add_pkcs11_module name)
  add_library(${name} MODULE ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/server)
  target_include_directories(${name} SYSTEM PRIVATE ${p11-kit_INCLUDE_DIRS}
    $<TARGET_PROPERTY:absl::status,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${name} PRIVATE
    ECSM_VERSION_MAJOR=${PROJECT_VERSION_MAJOR} ECSM_VERSION_MINOR=${PROJECT_VERSION_MINOR})
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections
    -fno-semantic-interposition -fvisibility-inlines-hidden)
  target_link_libraries(${name} PRIVATE
    Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL Threads::Threads)
  # -Bsymbolic: another module in the process has functions of the same names.
  # nodelete: OpenSSL keeps our context, and a second load must not make another.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic
    LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    SKIP_BUILD_RPATH ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_COMMAND}
    -DMODULE=$<TARGET_FILE:${name}> -P ${CMAKE_CURRENT_SOURCE_DIR}/remove_rpath.cmake)
  ecsm_compile_as_one(${name})
endfunction()

# A program that loads a module.
function(ecsm_add_pkcs11_host name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE tests)
  target_include_directories(${name} SYSTEM PRIVATE ${p11-kit_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

ecsm_add_pkcs11_module(ecsm-pkcs11)

if(ECSM_BUILD_TESTS)
  ecsm_add_pkcs11_host(pkcs11-bench bench/sign_rate.cc)
  ecsm_add_pkcs11_host(pkcs11-stress tests/stress.cc)

  # For `make verify CHECKS=pkcs11`.
  foreach(sanitizer address thread)
    ecsm_add_pkcs11_module(ecsm-pkcs11-${sanitizer})
    ecsm_add_pkcs11_host(pkcs11-stress-${sanitizer} tests/stress.cc)
    set(flags -fsanitize=${sanitizer} $<$<STREQUAL:${sanitizer},address>:-fsanitize=undefined>)
    foreach(target ecsm-pkcs11-${sanitizer} pkcs11-stress-${sanitizer})
      target_compile_options(${target} PRIVATE ${flags} -fno-sanitize-recover=all -O0 -g1)
      target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
      target_link_options(${target} PRIVATE ${flags})
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
    endforeach()
  endforeach()
endif()
