#include "scheme/nonce.h"

#include <openssl/rand.h>

#include <array>
#include <atomic>

#include "scheme/hasher.h"
#include "scheme/numbers.h"
#include "scheme/sha512_batch.h"

namespace ecsm {
namespace {

constexpr size_t kHedgeBytes = 32;
constexpr size_t kMaxAdditionalBytes = 16;
constexpr size_t kMaxSeedBytes = 2 * kMaxElementBytes + kMaxAdditionalBytes;

// A nonce on its way.
struct Draft {
  // 15 bytes, so that on a 256-bit curve a hedged nonce is one block of SHA-512.
  std::array<uint8_t, 15> header;
  std::array<uint8_t, kMaxElementBytes> digest;
  // Room for an order's worth of bytes, made a whole digest at a time.
  std::array<uint8_t, kMaxElementBytes + kMaxDigestBytes> candidate;
  bool done;

  ByteView Digest(const Context& context) const {
    return {digest.data(), context.curve.order_bytes};
  }
};

void Start(const Context& context, std::span<const NonceRequest> requests, Batch<Draft>& drafts) {
  for (const NonceRequest& request : requests) {
    ToBigEndian(*request.e, std::span(drafts.Add().digest).first(context.curve.order_bytes));
  }
}

ECSM_WIPED_BY_CALLER bool Accept(const Context& context, const Draft& draft, Words& nonce) {
  nonce = LeftmostBits(draft.candidate, context.curve.order_bits);
  // Public: a rejected candidate is discarded and says nothing about the next one.
  return Declassify(IsNonzeroBelow(nonce, context.functions.order));
}

// What RFC 6979 binds a nonce to: the key, the digest and the additional data of section 3.6.
std::array<ByteView, 4> Seed(const Context& context, const SignOp& op, const Draft& draft) {
  return {op.key->Reveal(), draft.Digest(context),
          op.key->curve_in_nonce() ? AsBytes(context.curve.name) : ByteView()};
}

ECSM_WIPED_BY_CALLER void DeriveAlone(const Context& context, const NonceRequest& request,
                                      Draft& draft) {
  const Hash hash = request.op->data.hash;
  const size_t size = DigestBytes(hash);
  Wiped<std::array<uint8_t, kMaxDigestBytes>> k;
  Wiped<std::array<uint8_t, kMaxDigestBytes>> v;
  k.fill(0);
  v.fill(1);
  const auto advance = [&] { Hmac(hash, {k.data(), size}, {v.data(), size}, v.data()); };
  const auto reseed = [&](uint8_t separator, std::span<const ByteView> parts) {
    Wiped<InlineBytes<kMaxDigestBytes + 1 + kMaxSeedBytes>> message;
    message.Append({v.data(), size});
    message.Append(separator);
    for (const ByteView part : parts) message.Append(part);
    Hmac(hash, {k.data(), size}, message.view(), k.data());
    advance();
  };

  const auto seed = Seed(context, *request.op, draft);
  reseed(0, seed);
  reseed(1, seed);
  for (int skip = request.attempt;; reseed(0, {})) {
    for (size_t filled = 0; filled < context.curve.order_bytes; filled += size) {
      advance();
      std::copy_n(v.begin(), size, draft.candidate.begin() + filled);
    }
    if (Accept(context, draft, *request.nonce) && skip-- == 0) return;
  }
}

// Finishes the first attempts with this hash whose first candidate is in range.
ECSM_NOINLINE void DeriveInLanes(const Context& context, Hash hash,
                                 std::span<const NonceRequest> requests, Batch<Draft>& drafts) {
  const auto chosen = [&](const NonceRequest& request) {
    return request.op->data.hash == hash && request.attempt == 0;
  };
  if (static_cast<size_t>(std::ranges::count_if(requests, chosen)) < kFewestLaneHashes) return;
  const CalleeWiper wiper;
  Batch<HashJob> jobs;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!chosen(requests[i])) continue;
    jobs.Add() = {Seed(context, *requests[i].op, drafts[i]), drafts[i].candidate.data()};
  }
  context.hashes()->first_candidates(hash, context.curve.order_bytes, jobs.all());
  for (size_t i = 0; i < requests.size(); ++i) {
    if (chosen(requests[i])) drafts[i].done = Accept(context, drafts[i], *requests[i].nonce);
  }
}

// Returns the first of `count` values.
uint64_t ReserveCounters(size_t count) {
  static std::atomic<uint64_t> next = 0;
  return next.fetch_add(count, std::memory_order_relaxed);
}

}  // namespace

bool FillSecretRandom(std::span<uint8_t> bytes) {
  if (RAND_priv_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) return false;
  MarkSecret(bytes.data(), bytes.size());
  return true;
}

void DeriveNonces(const Context& context, std::span<const NonceRequest> requests) {
  if (requests.empty()) return;
  const CalleeWiper wiper;
  Batch<Draft> drafts;
  Start(context, requests, drafts);
  if (context.hashes() != nullptr) {
    for (const Hash hash : {Hash::kSha256, Hash::kSha384, Hash::kSha512}) {
      DeriveInLanes(context, hash, requests, drafts);
    }
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!drafts[i].done) DeriveAlone(context, requests[i], drafts[i]);
  }
}

bool DrawHedgedNonces(const Context& context, std::span<const NonceRequest> requests) {
  if (requests.empty()) return true;
  const CalleeWiper wiper;
  Batch<std::array<uint8_t, kHedgeBytes>> fresh;
  while (fresh.size() < requests.size()) fresh.Add();
  if (!FillSecretRandom({reinterpret_cast<uint8_t*>(&fresh[0]), fresh.all().size_bytes()}))
    return false;

  constexpr size_t kBlockNumber = 6;
  Batch<Draft> drafts;
  Start(context, requests, drafts);
  uint64_t counter = ReserveCounters(requests.size());
  for (Draft& draft : drafts.all()) {
    draft.header = {'e', 'c', 's', 'm', 'k', static_cast<uint8_t>(context.curve.id)};
    ToBigEndian({counter++}, std::span(draft.header).last(8));
  }

  // The block number wraps only after 128 rejections in a row, each at most as likely as not.
  Sha512Batch hashes(context);
  uint8_t block = 0;
  while (!std::ranges::all_of(drafts.all(), &Draft::done)) {
    for (size_t at = 0; at < context.curve.order_bytes; at += kMaxDigestBytes, ++block) {
      for (size_t i = 0; i < requests.size(); ++i) {
        Draft& draft = drafts[i];
        if (draft.done) continue;
        draft.header[kBlockNumber] = block;
        hashes.Add({{draft.header, requests[i].op->key->Reveal(), draft.Digest(context), fresh[i]},
                    &draft.candidate[at]});
      }
      hashes.Finish();
    }
    for (size_t i = 0; i < requests.size(); ++i) {
      if (!drafts[i].done) drafts[i].done = Accept(context, drafts[i], *requests[i].nonce);
    }
  }
  return true;
}

}  // namespace ecsm
