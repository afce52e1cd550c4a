add_library(ecsm_http STATIC http_server.cc)
target_include_directories(ecsm_http PUBLIC ..)
# httplib calls getaddrinfo_a, which is in libanl before glibc 2.34.
target_link_libraries(ecsm_http PUBLIC ecsm_sockets OpenSSL::SSL
  PRIVATE httplib::httplib anl)
# It serves only metrics and key sets, and the whole of httplib is compiled with it.
target_compile_options(ecsm_http PRIVATE -O1)
