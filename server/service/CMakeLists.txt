add_library(ecsm_requests STATIC capabilities.cc sent_key.cc)
target_link_libraries(ecsm_requests PUBLIC ecsm_key_formats ecsm_scheduler)
ecsm_compile_as_one(ecsm_requests)

add_library(ecsm_key_admin STATIC fair_queue.cc key_admin.cc)
target_link_libraries(ecsm_key_admin PUBLIC ecsm_access ecsm_keys ecsm_requests)
ecsm_compile_as_one(ecsm_key_admin)
