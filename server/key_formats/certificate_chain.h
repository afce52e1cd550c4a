// The X.509 certificates that are kept with a key's version: its own, and then its issuers'.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ecsm::server {

inline constexpr size_t kMaxChainLength = 10;
inline constexpr size_t kMaxChainBytes = 16 << 10;  // As DER.
inline constexpr size_t kMaxChainPemBytes = 128 << 10;

using CertificateChain = std::vector<std::string>;  // Each is DER.

size_t BytesOf(const CertificateChain& chain);

// An error is INVALID_ARGUMENT, reads on from the name of the field and repeats nothing of the
// input.

// Refuses blocks of other kinds. What it gives is still to be checked.
absl::StatusOr<CertificateChain> ReadChainPem(std::string_view pem);
// Checks the limits, that each has the shape of a certificate, and that each names the next as its
// issuer. Signatures, dates and extensions are for those who rely on them to check.
absl::Status CheckChain(const CertificateChain& chain);

std::string WriteChainPem(const CertificateChain& chain);

}  // namespace ecsm::server
