find_package(GTest CONFIG REQUIRED)
enable_testing()

# ecsm_add_test(NAME SOURCES file... LIBRARIES target...)
# Builds a GoogleTest program into bin/ and registers it with CTest.
function(ecsm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # The code under test keeps the flags that ship; optimising the assertions only slows the build.
  target_compile_options(${name} PRIVATE -O1)
  ecsm_compile_as_one(${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()
