// gRPC's own file watcher takes up a broken file. Its C interface lets us check the files first.
#include "key_service/tls_credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/grpcpp.h>

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

namespace ecsm::server {
namespace {

class CertificateFetcher {
 public:
  CertificateFetcher(const Reloading<TlsIdentity>& identity, ClientCertificates clients)
      : identity_(identity), clients_(clients) {}

  grpc_server_credentials* NewCredentials() {
    const auto request = clients_ == ClientCertificates::kNone
                             ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                         : clients_ == ClientCertificates::kOptional
                             ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
                             : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, Fetch, this));
  }

 private:
  // gRPC asks before each handshake, under a lock of its own.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* fetcher, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CertificateFetcher*>(fetcher);
    std::shared_ptr<const TlsIdentity> current = self.identity_.current();
    if (current == self.given_) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair = {current->key_pem.Reveal().c_str(),
                                             current->chain_pem.c_str()};
    // gRPC 1.51 aborts without authorities, even if it never asks a client for a certificate.
    const std::string& authorities = self.clients_ == ClientCertificates::kNone
                                         ? current->chain_pem
                                         : current->client_authorities_pem;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    self.given_ = std::move(current);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Reloading<TlsIdentity>& identity_;
  const ClientCertificates clients_;
  std::shared_ptr<const TlsIdentity> given_;
};

// The fetcher is a base, so that it is made first.
class FetchedCredentials final : private CertificateFetcher, public grpc::ServerCredentials {
 public:
#if __has_include(<grpc/credentials.h>)
  FetchedCredentials(const Reloading<TlsIdentity>& identity, ClientCertificates clients)
      : CertificateFetcher(identity, clients), ServerCredentials(NewCredentials()) {}
#else  // An older gRPC, such as Debian's, where the base class holds nothing.
  FetchedCredentials(const Reloading<TlsIdentity>& identity, ClientCertificates clients)
      : CertificateFetcher(identity, clients), credentials_(NewCredentials()) {}
  ~FetchedCredentials() override { grpc_server_credentials_release(credentials_); }

 private:
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  grpc_server_credentials* credentials_;
#endif
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const Reloading<TlsIdentity>& identity,
                                                        ClientCertificates clients) {
  return std::make_shared<FetchedCredentials>(identity, clients);
}

}  // namespace ecsm::server
