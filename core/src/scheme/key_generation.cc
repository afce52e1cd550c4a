// Key pairs by rejection sampling (FIPS 186-5, A.2.2).
#include "scheme/context.h"
#include "scheme/key_maker.h"
#include "scheme/nonce.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

// One call to the generator serves every scalar that is still missing.
ECSM_WIPED_BY_CALLER bool DrawScalars(const Context& context, size_t count,
                                      Batch<Product>& products) {
  // Half of all candidates or more are in range, so only a stuck generator needs this many.
  constexpr int kMaxRounds = 128;
  const CalleeWiper wiper;
  const size_t width = context.curve.order_bytes;
  auto* const storage = static_cast<uint8_t*>(__builtin_alloca(count * width));
  for (int round = 0; products.size() < count; ++round) {
    const std::span random(storage, (count - products.size()) * width);
    if (round == kMaxRounds || !FillSecretRandom(random)) return false;
    for (size_t offset = 0; offset < random.size(); offset += width) {
      const Wiped<Words> k = LeftmostBits(random.subspan(offset, width), context.curve.order_bits);
      // Public: a rejected candidate is discarded and says nothing about the next one.
      if (Declassify(IsNonzeroBelow(k, context.functions.order))) products.Add().k = k;
    }
    Wipe(random.data(), random.size());
  }
  return true;
}

}  // namespace

Result<PublicKey> DerivePublicKey(const Context& context, const PrivateKey& key) {
  const CalleeWiper wiper;
  Wiped<Product> product = Product{};
  LoadScalar(key, product.k);
  context.Multiply(ProductKind::kGenerator, {static_cast<Product*>(&product), 1});
  if (!product.ok) return kOffCurveResult;
  return KeyMaker::Public(context.curve, product.x, product.y);
}

void RunBatch(const Context& context, std::span<GenerateKeyOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Product> products;
  if (!DrawScalars(context, ops.size(), products)) {
    for (GenerateKeyOp* op : ops) op->status = kNoRandomness;
    return;
  }
  context.Multiply(ProductKind::kGenerator, products.all());
  for (size_t i = 0; i < ops.size(); ++i) {
    const Product& product = products[i];
    ops[i]->status = product.ok ? Status() : kOffCurveResult;
    if (!product.ok) continue;
    ops[i]->private_key = KeyMaker::Private(context.curve, product.k);
    ops[i]->public_key = KeyMaker::Public(context.curve, product.x, product.y);
  }
}

}  // namespace ecsm
