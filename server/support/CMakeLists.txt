add_library(ecsm_support STATIC appender.cc background.cc files.cc pem.cc refusal.cc text.cc)
target_include_directories(ecsm_support PUBLIC ..)
target_link_libraries(ecsm_support
  PUBLIC absl::cleanup absl::cord absl::status absl::statusor absl::strings absl::synchronization absl::time
         OpenSSL::Crypto Threads::Threads)
ecsm_compile_as_one(ecsm_support)
