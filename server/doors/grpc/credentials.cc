// Through gRPC's C interface: its own file watcher takes up a broken file, and its C++ classes do
// not let plaintext credentials mark a connection.
#include "doors/grpc/credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/grpcpp.h>

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

#include "support/lock.h"

namespace ecsm::server {
namespace {

constexpr const char* kEntranceProperty = "ecsm_entrance";

using AuthContext = std::unique_ptr<grpc_auth_context, decltype(&grpc_auth_context_release)>;

AuthContext AuthContextOf(grpc::ServerContext& context) {
  return {grpc_call_auth_context(context.c_call()), grpc_auth_context_release};
}

const grpc_auth_property* FindProperty(const grpc_auth_context* connection, const char* name) {
  grpc_auth_property_iterator found = grpc_auth_context_find_properties_by_name(connection, name);
  return grpc_auth_property_iterator_next(&found);
}

// Makes gRPC's C credentials, and answers their callbacks.
class CredentialSource {
 public:
  CredentialSource(Entrance entrance, const Reloading<TlsIdentity>* tls, ClientCertificates clients)
      : entrance_(entrance), tls_(tls), clients_(clients) {}

  grpc_server_credentials* NewCredentials() {
    grpc_server_credentials* credentials =
        tls_ == nullptr ? grpc_insecure_server_credentials_create() : NewTlsCredentials();
    if (entrance_ != Entrance::kMain) {
      grpc_server_credentials_set_auth_metadata_processor(credentials, {Mark, nullptr, this});
    }
    return credentials;
  }

 private:
  grpc_server_credentials* NewTlsCredentials() {
    const auto request = clients_ == ClientCertificates::kNone
                             ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                         : clients_ == ClientCertificates::kOptional
                             ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
                             : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, Fetch, this));
  }

  // gRPC holds every call back until this has run for it. So the one write to a connection's
  // properties comes before any call reads them.
  static void Mark(void* source, grpc_auth_context* connection, const grpc_metadata* /*headers*/,
                   size_t /*count*/, grpc_process_auth_metadata_done_cb done, void* call) {
    auto& self = *static_cast<CredentialSource*>(source);
    {
      const Lock lock(self.marking_mu_);
      if (FindProperty(connection, kEntranceProperty) == nullptr) {
        const auto mark = static_cast<char>(self.entrance_);
        grpc_auth_context_add_property(connection, kEntranceProperty, &mark, 1);
      }
    }
    done(call, nullptr, 0, nullptr, 0, GRPC_STATUS_OK, nullptr);
  }

  // gRPC asks before each handshake, under a lock of its own.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* source, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CredentialSource*>(source);
    std::shared_ptr<const TlsIdentity> current = self.tls_->current();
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

  const Entrance entrance_;
  const Reloading<TlsIdentity>* const tls_;
  const ClientCertificates clients_;
  std::shared_ptr<const TlsIdentity> given_;
  absl::Mutex marking_mu_;
};

// The source is a base, so that it is made first.
class SourcedCredentials final : private CredentialSource, public grpc::ServerCredentials {
 public:
#if __has_include(<grpc/credentials.h>)
  SourcedCredentials(Entrance entrance, const Reloading<TlsIdentity>* tls,
                     ClientCertificates clients)
      : CredentialSource(entrance, tls, clients), ServerCredentials(NewCredentials()) {}
#else  // An older gRPC, such as Debian's, where the base class holds nothing.
  SourcedCredentials(Entrance entrance, const Reloading<TlsIdentity>* tls,
                     ClientCertificates clients)
      : CredentialSource(entrance, tls, clients), credentials_(NewCredentials()) {}
  ~SourcedCredentials() override { grpc_server_credentials_release(credentials_); }

 private:
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  grpc_server_credentials* credentials_;
#endif
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(Entrance entrance,
                                                        const Reloading<TlsIdentity>* tls,
                                                        ClientCertificates clients) {
  return std::make_shared<SourcedCredentials>(entrance, tls, clients);
}

ConnectionFacts ConnectionOf(grpc::ServerContext& context) {
  const AuthContext connection = AuthContextOf(context);
  if (!connection) return {};
  const grpc_auth_property* mark = FindProperty(connection.get(), kEntranceProperty);
  return {connection.get(),
          mark == nullptr ? Entrance::kMain : static_cast<Entrance>(*mark->value)};
}

std::string CertificateChainOf(grpc::ServerContext& context) {
  const AuthContext connection = AuthContextOf(context);
  std::string chain;
  // On a server, gRPC's "chain" lacks the leaf.
  for (const char* name :
       {GRPC_X509_PEM_CERT_PROPERTY_NAME, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME}) {
    if (const grpc_auth_property* pem = FindProperty(connection.get(), name)) {
      chain.append(pem->value, pem->value_length);
    }
  }
  return chain;
}

}  // namespace ecsm::server
