#include "openssl_peer.h"

#include <openssl/ec.h>
#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

namespace ecsm::bench {
namespace {

using Context = std::shared_ptr<EVP_PKEY_CTX>;
using Key = std::shared_ptr<EVP_PKEY>;
using Bytes = std::vector<uint8_t>;

void Require(int result) {
  if (result != 1) throw std::runtime_error("an operation of OpenSSL failed");
}

Key Generate(const Context& generator) {
  EVP_PKEY* key = nullptr;
  Require(EVP_PKEY_generate(generator.get(), &key));
  return {key, EVP_PKEY_free};
}

Context Using(const Key& key, int (*init)(EVP_PKEY_CTX*)) {
  Context context(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  Require(init(context.get()));
  return context;
}

Bytes Sign(const Context& signer, const Bytes& digest) {
  Bytes signature(2 * kMaxElementBytes + 9);
  size_t size = signature.size();
  Require(EVP_PKEY_sign(signer.get(), signature.data(), &size, digest.data(), digest.size()));
  signature.resize(size);
  return signature;
}

std::function<Micros()> CallFor(const CurveInfo& curve, Operation operation) {
  const Context generator(EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr), EVP_PKEY_CTX_free);
  Require(EVP_PKEY_keygen_init(generator.get()));
  Require(EVP_PKEY_CTX_set_group_name(generator.get(), std::string(curve.name).c_str()));
  if (operation == Operation::kGenerateKey) return Timed([=] { Generate(generator); });

  const Key key = Generate(generator);
  if (operation == Operation::kEcdh) {
    const Context deriver = Using(key, EVP_PKEY_derive_init);
    Require(EVP_PKEY_derive_set_peer(deriver.get(), Generate(generator).get()));
    return Timed([=] {
      uint8_t secret[kMaxElementBytes];
      size_t size = sizeof secret;
      Require(EVP_PKEY_derive(deriver.get(), secret, &size));
    });
  }

  const Bytes digest(DigestBytes(curve.default_hash), 0x5a);
  const Context signer = Using(key, EVP_PKEY_sign_init);
  if (operation == Operation::kSign) return Timed([=] { Sign(signer, digest); });

  const Context verifier = Using(key, EVP_PKEY_verify_init);
  return Timed([=, signature = Sign(signer, digest)] {
    Require(EVP_PKEY_verify(verifier.get(), signature.data(), signature.size(), digest.data(),
                            digest.size()));
  });
}

}  // namespace

Contender OpenSslContender(Curve curve, Operation operation) {
  return {
      .library = "OpenSSL", .backend = "", .strategy = "", .call = CallFor(Info(curve), operation)};
}

}  // namespace ecsm::bench
