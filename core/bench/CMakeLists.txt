add_library(ecsm_bench STATIC
  contender.cc cpus.cc floor/floor.cc material.cc openssl_peer.cc ours.cc peer.cc report.cc)
target_include_directories(ecsm_bench PUBLIC .)
target_link_libraries(ecsm_bench PUBLIC
  ecsm::core ${CMAKE_DL_LIBS} OpenSSL::Crypto nlohmann_json::nlohmann_json
  absl::str_format absl::strings PRIVATE ecsm_core_internals)
ecsm_compile_as_one(ecsm_bench)

add_executable(ecsm-bench main.cc)
target_link_libraries(ecsm-bench PRIVATE ecsm_bench absl::flags absl::flags_parse)
target_compile_options(ecsm-bench PRIVATE -O1)  # It only reads flags.

ecsm_add_test(bench_test SOURCES tests/bench_test.cc LIBRARIES ecsm_bench)

# ecsm-count-TARGET, built only on request: the core, with that target's units compiled again to
# count their multiplications. The linker takes these objects in place of the library's.
function(ecsm_add_counter target backend)
  get_target_property(units ecsm_core SOURCES)
  list(FILTER units INCLUDE REGEX "_${target}\\.cc$")
  list(FILTER units EXCLUDE REGEX "two_way|packed")
  foreach(unit IN LISTS units)
    get_source_file_property(options ${unit} TARGET_DIRECTORY ecsm_core COMPILE_OPTIONS)
    get_source_file_property(definitions ${unit} TARGET_DIRECTORY ecsm_core COMPILE_DEFINITIONS)
    set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS
      ${options} -include ${CMAKE_CURRENT_SOURCE_DIR}/floor/count_instructions.h)
    if(definitions)
      set_property(SOURCE ${unit} PROPERTY COMPILE_DEFINITIONS "${definitions}")
    endif()
  endforeach()
  set(name ecsm-count-${target})
  add_executable(${name} EXCLUDE_FROM_ALL floor/count_main.cc ${units})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(${name} PRIVATE ECSM_COUNTED_BACKEND=${backend})
  target_link_libraries(${name} PRIVATE ecsm_bench ecsm_core_internals)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(bench_test PRIVATE tests/count_test.cc)
  ecsm_add_counter(avx2 kAvx2)
  ecsm_add_counter(ifma kIfma)
endif()

# For model/cycles.py.
add_executable(ecsm-trace EXCLUDE_FROM_ALL model/trace_main.cc)
target_link_libraries(ecsm-trace PRIVATE ecsm_bench)
