#include "signature.h"

#include <openssl/bn.h>

namespace ecsm::pkcs11 {
namespace {

constexpr size_t kMaxInputBytes = 1 << 20;  // The server's limit on a message.
constexpr auto kHashesBySize = std::to_array<std::pair<size_t, std::string_view>>({
    {20, "HASH_SHA1"},
    {28, "HASH_SHA224"},
    {32, "HASH_SHA256"},
    {48, "HASH_SHA384"},
    {64, "HASH_SHA512"},
});

// CKM_ECDSA takes a digest of any length, and the API one as long as a named hash. ECDSA uses only
// the number e in a digest's leftmost `order_bits` (FIPS 186-5, 6.4.1), so any other length is
// rewritten as the 64 bytes that give the same e.
Signed FitDigest(std::string digest, const Curve& curve) {
  Require(!digest.empty(), CKR_DATA_LEN_RANGE, "the digest is empty");
  for (const auto& [size, hash] : kHashesBySize) {
    if (digest.size() == size) return {std::move(digest), hash};
  }
  const int size = static_cast<int>(digest.size());
  const int order_bits = static_cast<int>(curve.order_bits);
  const Owned<BIGNUM, BN_free> e(
      BN_bin2bn(reinterpret_cast<const unsigned char*>(digest.data()), size, nullptr));
  if (!e || BN_rshift(e.get(), e.get(), std::max(0, 8 * size - order_bits)) != 1 ||
      BN_lshift(e.get(), e.get(), std::max(0, 512 - order_bits)) != 1) {
    throw std::bad_alloc();
  }
  digest.resize(64);
  Require(BN_bn2binpad(e.get(), reinterpret_cast<unsigned char*>(digest.data()), 64) == 64,
          CKR_DATA_LEN_RANGE, "on this curve a digest has at most 64 bytes");
  return {std::move(digest), "HASH_SHA512"};
}

void RequireHashed(bool done) { Require(done, CKR_FUNCTION_FAILED, "OpenSSL could not hash"); }

}  // namespace

SignatureOperation::SignatureOperation(const Mechanism& mechanism,
                                       std::shared_ptr<const KeyVersion> key)
    : key_(std::move(key)) {
  if (mechanism.hash == nullptr) return;
  const InOpenSsl inside;
  const Owned<EVP_MD, EVP_MD_free> hash(EVP_MD_fetch(OwnContext(inside), mechanism.hash, nullptr));
  hash_.reset(EVP_MD_CTX_new());
  RequireHashed(hash && hash_ && EVP_DigestInit_ex(hash_.get(), hash.get(), nullptr) == 1);
}

void SignatureOperation::Add(std::string_view part) {
  has_parts_ = true;
  if (hash_) return RequireHashed(EVP_DigestUpdate(hash_.get(), part.data(), part.size()) == 1);
  Require(part.size() <= kMaxInputBytes - input_.size(), CKR_DATA_LEN_RANGE,
          "CKM_EDDSA and CKM_ECDSA take at most 1 MiB");
  input_ += part;
}

Signed SignatureOperation::Finish() {
  if (key_->curve->is_25519()) return {std::move(input_), {}};
  if (hash_) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    RequireHashed(EVP_DigestFinal_ex(hash_.get(), digest.data(), &size) == 1);
    input_.assign(digest.begin(), digest.begin() + size);
  }
  return FitDigest(std::move(input_), *key_->curve);
}

}  // namespace ecsm::pkcs11
