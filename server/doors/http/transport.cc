#include "doors/http/transport.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/socket.h>

#include <cerrno>

namespace ecsm::server {
namespace {

using TlsContext = Owned<SSL_CTX, SSL_CTX_free>;

bool TrustAuthorities(SSL_CTX* context, const std::string& pem) {
  const Owned<BIO, BIO_free> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  while (const Owned<X509, X509_free> authority{
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)}) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) != 1) return false;
  }
  return true;
}

TlsContext NewContext(const TlsIdentity& identity, ClientCertificates clients) {
  TlsContext owner(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* context = owner.get();
  const TlsSession model(context != nullptr ? SSL_new(context) : nullptr);
  if (!model || !Present(identity, model.get())) return nullptr;
  STACK_OF(X509)* chain = nullptr;
  SSL_get0_chain_certs(model.get(), &chain);
  if (SSL_CTX_use_cert_and_key(context, SSL_get_certificate(model.get()),
                               SSL_get_privatekey(model.get()), chain, 1) != 1 ||
      SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1 ||
      SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") != 1) {
    return nullptr;
  }
  // No session is resumed, so every connection shows its certificates to today's authorities.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                                   SSL_OP_CLEANSE_PLAINTEXT | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  if (clients == ClientCertificates::kNone) return owner;
  const int demand = clients == ClientCertificates::kRequired ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | demand, nullptr);
  // As on the gRPC port, an authority need not be a root.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  return TrustAuthorities(context, identity.client_authorities_pem) ? std::move(owner) : nullptr;
}

Transport::Progress PlainProgress(ssize_t result, Transport::Step if_blocked) {
  if (result > 0) return {Transport::Step::kMoved, static_cast<size_t>(result)};
  return {result < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : Transport::Step::kEnded};
}

}  // namespace

TlsSession TlsSessions::New() {
  std::shared_ptr<const TlsIdentity> current = identity_.current();
  const Lock lock(mu_);
  if (current != in_context_ || !context_) {
    context_ = NewContext(*current, clients_);
    in_context_ = std::move(current);
    ERR_clear_error();
  }
  return TlsSession(context_ ? SSL_new(context_.get()) : nullptr);
}

Transport::Transport(int fd, TlsSession session) : fd_(fd), session_(std::move(session)) {
  if (!session_) return;
  SSL_set_fd(session_.get(), fd);
  SSL_set_accept_state(session_.get());
}

Transport::Progress Transport::Read(std::span<char> buffer) {
  if (!session_)
    return PlainProgress(recv(fd_, buffer.data(), buffer.size(), 0), Step::kNeedsToRead);
  size_t bytes = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &bytes);
  return TlsProgress(result, bytes);
}

Transport::Progress Transport::Write(std::string_view bytes) {
  if (!session_) {
    return PlainProgress(send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL), Step::kNeedsToWrite);
  }
  size_t written = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written);
  return TlsProgress(result, written);
}

Transport::Progress Transport::TlsProgress(int result, size_t bytes) const {
  if (result == 1) return {Step::kMoved, bytes};
  const int error = SSL_get_error(session_.get(), result);
  ERR_clear_error();
  return {error == SSL_ERROR_WANT_READ    ? Step::kNeedsToRead
          : error == SSL_ERROR_WANT_WRITE ? Step::kNeedsToWrite
          : error == SSL_ERROR_SSL        ? Step::kBadTls
                                          : Step::kEnded};
}

bool Transport::HasBuffered() const { return session_ && SSL_has_pending(session_.get()) == 1; }

void Transport::EndWriting() {
  if (session_ && SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
  session_.reset();
  ERR_clear_error();
  shutdown(fd_, SHUT_WR);
}

std::string Transport::ClientCertificateChain() const {
  X509* own = session_ ? SSL_get0_peer_certificate(session_.get()) : nullptr;
  if (own == nullptr) return "";
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(out.get(), own);
  const STACK_OF(X509)* rest = SSL_get_peer_cert_chain(session_.get());
  for (int i = 0; i < sk_X509_num(rest); ++i) PEM_write_bio_X509(out.get(), sk_X509_value(rest, i));
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

}  // namespace ecsm::server
