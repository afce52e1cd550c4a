#include "scheme/nonce.h"

#include <openssl/rand.h>

#include <atomic>

#include "ct/secret.h"
#include "scheme/hasher.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

// Room for an order's worth of bytes, made a whole digest at a time.
using Candidate = Wiped<std::array<uint8_t, kMaxElementBytes + kMaxDigestBytes>>;

bool Accept(const Candidate& candidate, const NonceInput& input, Words& nonce) {
  nonce = LeftmostBits(candidate, input.curve.order_bits);
  // Public: a rejected candidate is discarded and says nothing about the next one.
  return Declassify(IsNonzeroBelow(nonce, input.order));
}

}  // namespace

bool FillSecretRandom(std::span<uint8_t> bytes) {
  if (RAND_priv_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) return false;
  MarkSecret(bytes.data(), bytes.size());
  return true;
}

Words DeterministicNonce(const NonceInput& input, Hash hash, int skip) {
  const size_t size = DigestBytes(hash);
  Wiped<std::array<uint8_t, kMaxDigestBytes>> k;
  Wiped<std::array<uint8_t, kMaxDigestBytes>> v;
  k.fill(0);
  v.fill(1);
  const auto advance = [&] { Hmac(hash, {k.data(), size}, {v.data(), size}, v.data()); };
  const auto reseed = [&](uint8_t separator, std::initializer_list<ByteView> parts) {
    Wiped<InlineBytes<kMaxDigestBytes + 1 + 2 * kMaxElementBytes + kMaxAdditionalBytes>> message;
    message.Append({v.data(), size});
    message.Append(separator);
    for (const ByteView part : parts) message.Append(part);
    Hmac(hash, {k.data(), size}, message.view(), k.data());
    advance();
  };

  reseed(0, {input.key, input.digest, input.additional});
  reseed(1, {input.key, input.digest, input.additional});
  for (Words nonce;; reseed(0, {})) {
    Candidate candidate;
    for (size_t filled = 0; filled < input.curve.order_bytes; filled += size) {
      advance();
      std::copy_n(v.begin(), size, candidate.begin() + filled);
    }
    if (Accept(candidate, input, nonce) && skip-- == 0) return nonce;
  }
}

uint64_t ReserveNonceCounters(size_t count) {
  static std::atomic<uint64_t> next = 0;
  return next.fetch_add(count, std::memory_order_relaxed);
}

Words HedgedNonce(const NonceInput& input, uint64_t counter, ByteView fresh) {
  // 15 bytes, so that on a 256-bit curve everything fits one block of SHA-512.
  std::array<uint8_t, 15> header = {'e', 'c', 's', 'm', 'k', static_cast<uint8_t>(input.curve.id)};
  uint8_t& block = header[6];
  ToBigEndian({counter}, std::span(header).last(8));
  // The block number wraps only after 128 rejections in a row, each at most as likely as not.
  for (Words nonce;;) {
    Candidate candidate;
    for (size_t filled = 0; filled < input.curve.order_bytes; filled += kMaxDigestBytes, ++block) {
      Digest(Hash::kSha512, {header, input.key, input.digest, fresh}, &candidate[filled]);
    }
    if (Accept(candidate, input, nonce)) return nonce;
  }
}

}  // namespace ecsm
