# Language level, warnings and hardening for every target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()

# No vector crosses between compilers, so notes on their calling convention do not apply.
add_compile_options(-Wall -Wextra -Wno-psabi)
add_link_options(LINKER:--as-needed LINKER:-z,relro LINKER:-z,now LINKER:-z,noexecstack)
# With the C++ library's assertions on, the curves' constants take more steps than Clang allows.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fconstexpr-steps=100000000>)

# ecsm_compile_as_one(TARGET...): most of the time goes into the libraries' headers, so each target
# reads them once. Its sources must not share a private name.
function(ecsm_compile_as_one)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
