#include "access/tls_identity.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ecsm/bytes.h"
#include "support/openssl.h"
#include "support/pem.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;

template <typename Pointer>
absl::StatusOr<std::vector<Pointer>> ReadAll(std::string_view pem, const char* label, auto d2i) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<PemBlock> blocks, SplitPem(pem));
  std::vector<Pointer> objects;
  for (const PemBlock& block : blocks) {
    if (!block.label.ends_with(label)) continue;
    if (block.encrypted()) return absl::InvalidArgumentError("is encrypted; decrypt it first");
    ECSM_ASSIGN_OR_RETURN(const SecretString der, block.Der());
    const uint8_t* next = AsBytes(der.Reveal()).data();
    if (!objects.emplace_back(d2i(nullptr, &next, static_cast<long>(der.Reveal().size())))) {
      return absl::InvalidArgumentError(absl::StrCat("has a damaged ", label));
    }
  }
  if (objects.empty()) return absl::InvalidArgumentError(absl::StrCat("has no ", label));
  return objects;
}

absl::StatusOr<Pkey> ReadKey(std::string_view pem) {
  auto keys = ReadAll<Pkey>(pem, "PRIVATE KEY", d2i_AutoPrivateKey);
  if (!keys.ok()) return Prefixed("--tls_key_file ", keys.status());
  if (keys->size() > 1) return absl::InvalidArgumentError("--tls_key_file has more than one key");
  return std::move(keys->front());
}

std::string Written(auto write) {
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_secmem()));
  write(out.get());
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

std::string WritePem(const std::vector<Certificate>& certificates) {
  return Written([&](BIO* out) {
    for (const Certificate& certificate : certificates) PEM_write_bio_X509(out, certificate.get());
  });
}

}  // namespace

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const char* source,
                                                          std::string_view pem) {
  auto certificates = ReadAll<Certificate>(pem, "CERTIFICATE", d2i_X509);
  if (!certificates.ok()) return Prefixed(absl::StrCat(source, " "), certificates.status());
  return certificates;
}

bool Present(const TlsIdentity& identity, SSL* connection) {
  const auto chain = ReadCertificates("", identity.chain_pem);
  const absl::StatusOr<Pkey> key = ReadKey(identity.key_pem.Reveal());
  if (!chain.ok() || !key.ok()) return false;
  SSL_certs_clear(connection);
  if (SSL_use_cert_and_key(connection, chain->front().get(), key->get(), nullptr, 1) != 1) {
    return false;
  }
  for (size_t i = 1; i < chain->size(); ++i) {
    if (SSL_add1_chain_cert(connection, (*chain)[i].get()) != 1) return false;
  }
  return true;
}

absl::StatusOr<TlsIdentity> TlsIdentity::Parse(std::string_view certificates, std::string_view key,
                                               std::optional<std::string_view> client_authorities) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  ECSM_ASSIGN_OR_RETURN(const auto chain, ReadCertificates("--tls_cert_file", certificates));
  ECSM_ASSIGN_OR_RETURN(const Pkey private_key, ReadKey(key));
  if (X509_check_private_key(chain.front().get(), private_key.get()) != 1) {
    return absl::InvalidArgumentError(
        "--tls_key_file is not the key of the first certificate in --tls_cert_file");
  }

  TlsIdentity identity;
  identity.chain_pem = WritePem(chain);
  // OpenSSL's own PEM writer would look the key's bytes up in a table.
  identity.key_pem = WritePemBlock("PRIVATE KEY", Written([&](BIO* out) {
                                     i2d_PKCS8PrivateKey_bio(out, private_key.get(), nullptr,
                                                             nullptr, 0, nullptr, nullptr);
                                   }));
  if (client_authorities) {
    ECSM_ASSIGN_OR_RETURN(const auto authorities,
                          ReadCertificates("--tls_client_ca_file", *client_authorities));
    identity.client_authorities_pem = WritePem(authorities);
  }

  // TLS has demands of its own, such as a least key size.
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_server_method()));
  const Owned<SSL, SSL_free> trial(SSL_new(context.get()));
  ERR_clear_error();
  if (!trial || !Present(identity, trial.get())) {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    return absl::InvalidArgumentError(
        absl::StrCat("--tls_cert_file cannot be used: ", reason != nullptr ? reason : "no reason"));
  }
  return identity;
}

}  // namespace ecsm::server
