add_library(ecsm_jwks STATIC jwks.cc)
target_link_libraries(ecsm_jwks PUBLIC ecsm_http ecsm_keys)
