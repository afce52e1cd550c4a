add_library(ecsm_key_service STATIC
  calls.cc
  gate.cc
  handlers.cc
  key_message.cc
  settings.cc
  subsystem.cc
  tls_credentials.cc)
target_link_libraries(ecsm_key_service PUBLIC ecsm_access ecsm_jwks ecsm_store_flags ecsm_rpc PRIVATE absl::flags)
ecsm_compile_as_one(ecsm_key_service)
