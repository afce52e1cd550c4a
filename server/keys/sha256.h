// SHA-256 for the store's checksums.
#pragma once

#include <openssl/evp.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace ecsm::server {

inline std::array<uint8_t, 32> Sha256Of(std::string_view bytes) {
  // Fetched once: the look-up takes longer than the hash.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<uint8_t, 32> digest{};
  // It fails only without memory, and no checksum may be wrong.
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, sha256, nullptr) != 1) {
    std::abort();
  }
  return digest;
}

}  // namespace ecsm::server
