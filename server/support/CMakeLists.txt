add_library(ecsm_support STATIC
  appender.cc background.cc codecs.cc file_watch.cc files.cc locked_memory.cc pem.cc refusal.cc
  secret_text.cc text.cc)
target_include_directories(ecsm_support PUBLIC ..)
target_link_libraries(ecsm_support
  PUBLIC absl::cleanup absl::cord absl::status absl::statusor absl::strings absl::synchronization absl::time
         OpenSSL::Crypto Threads::Threads)
ecsm_compile_as_one(ecsm_support)

add_library(ecsm_sockets STATIC acceptor.cc address.cc connection_table.cc peer.cc)
target_link_libraries(ecsm_sockets PUBLIC ecsm_support)
ecsm_compile_as_one(ecsm_sockets)

# A program that links this gets its heap. A sanitizer must keep its own.
add_library(ecsm_allocator STATIC)
target_include_directories(ecsm_allocator PUBLIC ..)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_sources(ecsm_allocator PRIVATE allocator_off.cc)
else()
  target_sources(ecsm_allocator PRIVATE allocator.cc)
  target_link_libraries(ecsm_allocator PRIVATE mimalloc)
  target_link_options(ecsm_allocator INTERFACE LINKER:--undefined=malloc)
  if(ECSM_BUILD_TESTS)
    ecsm_add_test(allocator_test SOURCES tests/allocator_test.cc
      LIBRARIES ecsm_allocator mimalloc OpenSSL::Crypto ${CMAKE_DL_LIBS})
  endif()
endif()

if(ECSM_BUILD_TESTS)
  ecsm_add_test(secret_support_test SOURCES tests/codecs_test.cc tests/locked_memory_test.cc
    LIBRARIES ecsm_support)
  ecsm_add_test(file_watch_test SOURCES tests/file_watch_test.cc LIBRARIES ecsm_support)
  ecsm_add_test(acceptor_test SOURCES acceptor_test.cc LIBRARIES ecsm_sockets)
endif()
