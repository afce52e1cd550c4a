add_library(ecsm_metrics STATIC histogram.cc metrics.cc)
target_link_libraries(ecsm_metrics PUBLIC ecsm_scheduler absl::status prometheus-cpp::core)
ecsm_compile_as_one(ecsm_metrics)
