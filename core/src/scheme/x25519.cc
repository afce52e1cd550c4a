// The function X25519 as Diffie-Hellman (RFC 7748, sections 5 and 6.1).
#include "scheme/curve25519.h"

namespace ecsm::curve25519 {
namespace {

ECSM_WIPED_BY_CALLER void LoadClampedScalar(const PrivateKey& key, Words& k) {
  Encoding bytes;
  std::ranges::copy(key.Reveal(), bytes.begin());
  Clamp(bytes);
  k = FromLittleEndian(bytes);
}

}  // namespace

// Clamping already multiplies by the cofactor, so EcdhOp::cofactor changes nothing.
void RunBatch(const Context& context, std::span<EcdhOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Product> products;
  for (const EcdhOp* op : ops) {
    Product& product = products.Add();
    LoadClampedScalar(*op->key, product.k);
    LoadPoint(*op->peer, product);
  }
  context.Multiply(ProductKind::kPoint, products.all());
  for (size_t i = 0; i < ops.size(); ++i) {
    // The peers that give zero were refused when they were parsed, so it would be a fault here.
    ops[i]->status = products[i].ok ? Status() : kOffCurveResult;
    ops[i]->shared_secret = {};
    if (products[i].ok) {
      ToLittleEndian(products[i].x, ops[i]->shared_secret.Extend(kBytes));
    }
  }
}

}  // namespace ecsm::curve25519
