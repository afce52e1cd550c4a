add_library(ecsm_support STATIC appender.cc background.cc files.cc pem.cc refusal.cc text.cc)
target_include_directories(ecsm_support PUBLIC ..)
target_link_libraries(ecsm_support
  PUBLIC absl::cleanup absl::cord absl::status absl::statusor absl::strings absl::synchronization absl::time
         OpenSSL::Crypto Threads::Threads)
ecsm_compile_as_one(ecsm_support)

add_library(ecsm_sockets STATIC acceptor.cc address.cc connection_table.cc peer.cc)
target_link_libraries(ecsm_sockets PUBLIC ecsm_support)
ecsm_compile_as_one(ecsm_sockets)

if(ECSM_BUILD_TESTS)
  ecsm_add_test(acceptor_test SOURCES acceptor_test.cc LIBRARIES ecsm_sockets)
endif()
