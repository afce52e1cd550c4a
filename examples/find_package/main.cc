// Makes a P-384 key, signs a message, and verifies the signature against it and against another.
#include <ecsm/engine.h>

#include <iostream>
#include <string_view>

int main() {
  constexpr ecsm::Curve kCurve = ecsm::Curve::kP384;
  const ecsm::Engine engine;
  const auto message = [](std::string_view text) {
    return ecsm::SignedData{.bytes = ecsm::AsBytes(text), .hash = ecsm::Hash::kSha384};
  };

  ecsm::GenerateKeyOp pair;
  engine.Run(kCurve, pair);
  if (!pair.status.ok()) return 1;

  ecsm::SignOp sign;
  sign.key = &*pair.private_key;
  sign.data = message("pay 10");
  engine.Run(kCurve, sign);
  if (!sign.status.ok()) return 1;

  for (const std::string_view text : {"pay 10", "pay 99"}) {
    ecsm::VerifyOp verify;
    verify.key = &*pair.public_key;
    verify.data = message(text);
    verify.signature = sign.signature.view();
    engine.Run(kCurve, verify);
    if (!verify.status.ok()) return 1;
    std::cout << text << ": " << (verify.valid ? "valid" : "not valid") << '\n';
  }
}
