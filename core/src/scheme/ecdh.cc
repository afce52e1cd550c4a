// Diffie-Hellman, with and without the cofactor (SEC 1, section 3.3).
#include "scheme/context.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm {

void RunBatch(const Context& context, std::span<EcdhOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Product> products;
  for (const EcdhOp* op : ops) {
    Product& product = products.Add();
    LoadScalar(*op->key, product.k);
    LoadPoint(*op->peer, product);
    // The peer is in the subgroup, so the cofactor can go into the scalar.
    if (op->cofactor && context.curve.cofactor > 1) {
      context.functions.mul_add({context.curve.cofactor}, product.k, {}, product.k);
    }
  }
  context.Multiply(ProductKind::kPoint, products.all());
  for (size_t i = 0; i < ops.size(); ++i) {
    ops[i]->status = products[i].ok ? Status() : kOffCurveResult;
    ops[i]->shared_secret = {};
    if (products[i].ok) {
      ToBigEndian(products[i].x, ops[i]->shared_secret.Extend(context.curve.field_bytes));
    }
  }
}

}  // namespace ecsm
