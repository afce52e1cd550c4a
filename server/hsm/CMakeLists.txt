add_library(ecsm_hsm STATIC helper.cc hsm.cc key_uri.cc token.cc wrapping.cc)
target_include_directories(ecsm_hsm SYSTEM PRIVATE ${p11-kit_INCLUDE_DIRS})
target_link_libraries(ecsm_hsm PUBLIC ecsm_support PRIVATE absl::str_format ${CMAKE_DL_LIBS})
ecsm_compile_as_one(ecsm_hsm)
