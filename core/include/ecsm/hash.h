// The hash functions that signatures can use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ecsm {

// The numbers are those of the gRPC API.
enum class Hash : uint8_t { kSha1 = 1, kSha224, kSha256, kSha384, kSha512 };

std::string_view Name(Hash hash);  // "SHA-256"
size_t DigestBytes(Hash hash);

}  // namespace ecsm
