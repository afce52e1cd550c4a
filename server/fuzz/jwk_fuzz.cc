// Any text is refused, or is a key that survives being written and read again.
#include <cstdlib>

#include "keys/jwk.h"
#include "keys/key_formats.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using ecsm::server::JwkUse;
  using ecsm::server::KeyEncoding;
  static const ecsm::Engine engine;
  const std::string_view text = ecsm::AsText({data, size});

  const auto private_key = DecodePrivateKey(engine, KeyEncoding::kJwk, text);
  const auto public_key = DecodePublicKey(engine, KeyEncoding::kJwk, text);
  if (private_key.ok() && public_key.ok()) std::abort();
  if (public_key.ok()) {
    const std::string written = WriteJwk(*public_key, JwkUse::kKeyAgreement);
    const auto again = DecodePublicKey(engine, KeyEncoding::kJwk, written);
    if (!again.ok() || *again != *public_key) std::abort();
  }
  return 0;
}
