#include "material.h"

#include <numeric>

namespace ecsm::bench {

Material::Material(const Engine& engine, Curve curve, size_t keys)
    : curve_(curve), ecdsa_(Info(curve).form == CurveForm::kWeierstrass), pairs_(keys) {
  for (GenerateKeyOp& pair : pairs_) engine.Run(curve, pair);
  if (engine.Methods(curve, Operation::kSign).empty()) return;
  for (size_t i = 0; i < kCases; ++i) {
    data_[i].resize(ecdsa_ ? DigestBytes(Info(curve).default_hash) : 32);
    std::iota(data_[i].begin(), data_[i].end(), static_cast<uint8_t>(3 * i + 1));
    Fill(i, usual_[i]);
    engine.Run(curve, usual_[i]);
    Fill(i, raw_[i]);
    raw_[i].format = SignatureFormat::kRaw;
    raw_[i].low_s = ecdsa_;
    engine.Run(curve, raw_[i]);
  }
}

SignedData Material::data(size_t i) const { return {data_[i], ecdsa_, Info(curve_).default_hash}; }

void Material::Fill(size_t i, EcdhOp& op) const {
  op.key = &private_key(i);
  op.peer = &other_public_key(i);
}

void Material::Fill(size_t i, SignOp& op) const {
  op.key = &private_key(i);
  op.data = data(i);
  op.format = ecdsa_ ? SignatureFormat::kDer : SignatureFormat::kRaw;
}

void Material::Fill(size_t i, VerifyOp& op) const {
  op.key = &public_key(i);
  op.data = data(i);
  op.format = usual_[i].format;
  op.signature = usual_[i].signature.view();
}

}  // namespace ecsm::bench
