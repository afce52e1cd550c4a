add_library(ecsm_key_service STATIC
  calls.cc
  gate.cc
  handlers.cc
  jwks.cc
  key_message.cc
  settings.cc
  subsystem.cc
  tls_credentials.cc)
target_link_libraries(ecsm_key_service PUBLIC ecsm_access ecsm_keys ecsm_rpc PRIVATE absl::flags)
# Most of the time goes into gRPC's headers.
set_target_properties(ecsm_key_service PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
