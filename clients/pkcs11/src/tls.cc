#include "tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <system_error>

#include "openssl.h"

namespace ecsm::pkcs11 {
namespace {

// Also empties the thread's queue of errors, which the host would take for its own.
std::string TakeOpenSslError() {
  const unsigned long error = ERR_peek_error();
  const char* reason = ERR_reason_error_string(error);
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

void RequireLoaded(int result, const std::string& what) {
  if (result != 1) throw Failure(CKR_GENERAL_ERROR, what + ": " + TakeOpenSslError());
}

// A certificate may have been renewed since the start. If the files cannot be read now, as by a
// worker that has given up root, the context's copy serves.
SSL* NewSsl(SSL_CTX* context, const Config& config) {
  SSL* ssl = SSL_new(context);
  if (ssl == nullptr || config.client_cert.empty()) return ssl;
  if (SSL_use_certificate_chain_file(ssl, config.client_cert.c_str()) == 1 &&
      SSL_use_PrivateKey_file(ssl, config.client_key.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_check_private_key(ssl) == 1) {
    return ssl;
  }
  SSL_free(ssl);
  ERR_clear_error();
  return SSL_new(context);
}

}  // namespace

void FreeTls::operator()(SSL_CTX* context) const {
  const InOpenSsl inside;
  SSL_CTX_free(context);
}

void FreeTls::operator()(SSL* ssl) const {
  const InOpenSsl inside;
  SSL_free(ssl);
}

TlsContext::TlsContext(const Config& config) : config_(config) {
  const InOpenSsl inside;
  context_.reset(SSL_CTX_new_ex(OwnContext(inside), nullptr, TLS_client_method()));
  SSL_CTX* context = context_.get();
  RequireLoaded(context != nullptr, "TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_CLEANSE_PLAINTEXT);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Or an encrypted key would have OpenSSL prompt on the host's terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  if (config.ca_file.empty()) {
    RequireLoaded(SSL_CTX_set_default_verify_paths(context), "the system's authorities");
  } else {
    RequireLoaded(SSL_CTX_load_verify_file(context, config.ca_file.c_str()),
                  "ca_file " + config.ca_file);
  }
  if (config.client_cert.empty()) return;
  RequireLoaded(SSL_CTX_use_certificate_chain_file(context, config.client_cert.c_str()),
                "client_cert " + config.client_cert);
  const std::string key = "client_key " + config.client_key +
                          " must be the key of client_cert, as PEM without a passphrase";
  RequireLoaded(SSL_CTX_use_PrivateKey_file(context, config.client_key.c_str(), SSL_FILETYPE_PEM),
                key);
  RequireLoaded(SSL_CTX_check_private_key(context), key);
}

template <typename Step>
int TlsStream::Drive(Step step, Deadline deadline) {
  std::array<char, 16384> bytes;
  while (true) {
    int result = 0;
    {
      const InOpenSsl inside;
      result = step();
      if (result <= 0 && !SSL_want_read(ssl_.get())) {
        if ((SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0 && ERR_peek_error() == 0) {
          throw NoAnswer(NoAnswer::Kind::kBroken, "the server closed the connection");
        }
        std::string cause = "TLS: " + TakeOpenSslError();
        if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
          cause.append(": ").append(X509_verify_cert_error_string(verdict));
        }
        throw NoAnswer(NoAnswer::Kind::kLasting, cause);
      }
    }
    for (BIO* out = SSL_get_wbio(ssl_.get()); BIO_ctrl_pending(out) != 0;) {
      const size_t size = BIO_read(out, bytes.data(), bytes.size());
      socket_.Send({bytes.data(), size}, deadline);
    }
    if (result > 0) return result;
    const int size = static_cast<int>(socket_.Receive(bytes, deadline));
    if (BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), size) != size) throw std::bad_alloc();
  }
}

TlsStream::TlsStream(const TlsContext& context, const Url& url, Socket& socket, Deadline deadline)
    : socket_(socket) {
  std::string name = context.config_.server_name;
  if (name.empty()) name = url.host.empty() ? "localhost" : url.host;
  {
    const InOpenSsl inside;
    ssl_.reset(NewSsl(context.context_.get(), context.config_));
    SSL* ssl = ssl_.get();
    RequireLoaded(ssl != nullptr, "TLS");
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    RequireLoaded(SSL_get_rbio(ssl) != nullptr && SSL_get_wbio(ssl) != nullptr, "TLS");
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) != 1) {
      SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
      RequireLoaded(SSL_set1_host(ssl, name.c_str()), "server_name");
      RequireLoaded(SSL_set_tlsext_host_name(ssl, name.c_str()), "server_name");
    }
  }
  Drive([&] { return SSL_connect(ssl_.get()); }, deadline);
}

void TlsStream::Send(std::string_view bytes, Deadline deadline) {
  Drive([&] { return SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())); },
        deadline);
}

size_t TlsStream::Receive(std::span<char> buffer, Deadline deadline) {
  return Drive([&] { return SSL_read(ssl_.get(), buffer.data(), static_cast<int>(buffer.size())); },
               deadline);
}

}  // namespace ecsm::pkcs11
