#include "access/chain_checker.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509_vfy.h>

#include <algorithm>
#include <ctime>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace ecsm::server {
namespace {

using std::chrono::steady_clock;
using std::chrono::system_clock;

// Bounds how long a step of the system's clock goes unnoticed.
constexpr std::chrono::seconds kLongestTrust{60};
// Keeps a refused connection from costing a verification for each call.
constexpr std::chrono::seconds kLongestDistrust{1};

void FreeStack(STACK_OF(X509) * stack) { sk_X509_free(stack); }

// A resumed session brings the leaf without its intermediates, whose expiry could then not be
// followed. gRPC has no setting for this, but OpenSSL can call us for each context that it makes.
void ForbidResumption(void* parent, void* /*data*/, CRYPTO_EX_DATA* /*all_data*/, int /*index*/,
                      long /*number*/, void* /*pointer*/) {
  auto* context = static_cast<SSL_CTX*>(parent);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
}

// In seconds, since nanoseconds do not reach the year 9999 of a certificate that never expires.
time_t ExpiryOf(const X509* certificate) {
  std::tm expiry{};
  return ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &expiry) == 1 ? timegm(&expiry) : 0;
}

absl::Status NoLongerValid(int error) {
  if (error == X509_V_ERR_CERT_HAS_EXPIRED) {
    return absl::UnauthenticatedError(
        "a certificate of the client's chain has expired; connect again with a new one");
  }
  return absl::UnauthenticatedError(absl::StrCat(
      "no authority in --tls_client_ca_file vouches for the client certificate any more (",
      X509_verify_cert_error_string(error), ")"));
}

}  // namespace

ChainChecker::ChainChecker(const Reloading<TlsIdentity>& tls) : tls_(tls) {
  static const int index = SSL_CTX_get_ex_new_index(0, nullptr, ForbidResumption, nullptr, nullptr);
  if (index < 0) throw std::bad_alloc();
}

std::shared_ptr<const ChainVerdict> ChainChecker::Check(std::string_view pem,
                                                        const Digest& digest) {
  const uint64_t generation = tls_.generation();
  const steady_clock::time_point now = steady_clock::now();
  {
    const ReaderLock lock(verdicts_mu_);
    const auto found = verdicts_.find(digest);
    if (found != verdicts_.end() && found->second->generation == generation &&
        now < found->second->until) {
      return found->second;
    }
  }
  const auto verdict = std::make_shared<ChainVerdict>();
  verdict->generation = generation;
  verdict->until = now + kLongestDistrust;
  verdict->status = Verify(pem, *verdict);

  const Lock lock(verdicts_mu_);
  if (verdicts_.size() >= kMaxVerdicts) {
    // Those whose digests start like this one: a 256th, at random.
    absl::erase_if(verdicts_, [&](const auto& entry) { return entry.first[0] == digest[0]; });
  }
  return verdicts_[digest] = verdict;
}

absl::Status ChainChecker::Verify(std::string_view pem, ChainVerdict& verdict) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  absl::StatusOr<std::vector<Certificate>> sent = ReadCertificates("the client's chain", pem);
  if (!sent.ok()) return absl::UnauthenticatedError(sent.status().message());

  const Store authorities = Authorities(verdict.generation);
  const Owned<STACK_OF(X509), FreeStack> untrusted(sk_X509_new_null());
  for (const Certificate& certificate : *sent) sk_X509_push(untrusted.get(), certificate.get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  if (!context ||
      X509_STORE_CTX_init(context.get(), authorities.get(), sent->front().get(), untrusted.get()) !=
          1 ||
      X509_STORE_CTX_set_default(context.get(), "ssl_client") != 1) {
    throw std::bad_alloc();
  }
  const steady_clock::time_point steady_now = steady_clock::now();
  const system_clock::time_point now = system_clock::now();
  X509_STORE_CTX_set_time(context.get(), 0, system_clock::to_time_t(now));
  if (X509_verify_cert(context.get()) != 1) {
    return NoLongerValid(X509_STORE_CTX_get_error(context.get()));
  }

  const STACK_OF(X509)* path = X509_STORE_CTX_get0_chain(context.get());
  time_t expiry = system_clock::to_time_t(now + kLongestTrust);
  for (int i = 0; i < sk_X509_num(path); ++i) {
    expiry = std::min(expiry, ExpiryOf(sk_X509_value(path, i)));
  }
  const auto left = system_clock::from_time_t(expiry) - now;
  if (left.count() <= 0) return NoLongerValid(X509_V_ERR_CERT_HAS_EXPIRED);
  verdict.until = steady_now + left;
  verdict.names = NamesOf(*sent->front());
  return absl::OkStatus();
}

ChainChecker::Store ChainChecker::Authorities(uint64_t generation) {
  const Lock lock(authorities_mu_);
  if (!authorities_ || generation > authorities_generation_) {
    authorities_ = Store(X509_STORE_new(), X509_STORE_free);
    authorities_generation_ = generation;
    // As in gRPC's handshake, an authority need not be a root.
    X509_STORE_set_flags(authorities_.get(), X509_V_FLAG_PARTIAL_CHAIN);
    if (const auto listed = ReadCertificates("", tls_.current()->client_authorities_pem);
        listed.ok()) {
      for (const Certificate& one : *listed) X509_STORE_add_cert(authorities_.get(), one.get());
    }
  }
  return authorities_;
}

}  // namespace ecsm::server
