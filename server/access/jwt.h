// Reads a JSON Web Token (RFC 7519) in the compact form of RFC 7515. Nothing here is verified.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "support/text.h"

namespace ecsm::server {

// With a call's other headers it fits in the 8 KiB that gRPC and most proxies allow.
inline constexpr size_t kMaxJwtBytes = 7 << 10;

enum class JwsAlgorithm : uint8_t { kRs256, kEs256 };
const char* Name(JwsAlgorithm algorithm);

// Every error here is UNAUTHENTICATED, and repeats nothing of the token.

class Claims {
 public:
  // `token` need not have its signature.
  static absl::StatusOr<Claims> Of(std::string_view token);

  const std::string& issuer() const { return issuer_; }
  const std::string& subject() const { return subject_; }  // Empty if there is none.
  absl::Time expires() const { return expires_; }
  absl::Status CheckTime(absl::Time now) const;

  // The texts, whole numbers and truth values of a claim: itself, or the items of its list. Each
  // name of `path` but the last is that of an object.
  std::vector<std::string> ValuesAt(std::span<const std::string> path) const;

 private:
  std::shared_ptr<const nlohmann::json> json_;
  std::string issuer_;
  std::string subject_;
  absl::Time expires_;
  absl::Time not_before_;
};

struct Jwt {
  static absl::StatusOr<Jwt> Parse(std::string_view token);

  JwsAlgorithm algorithm = JwsAlgorithm::kRs256;  // What it says. A key must agree.
  std::string key_id;                             // Empty if there is none.
  Claims claims;
  std::string_view signed_text;  // In the token.
  SecretString signature;
};

}  // namespace ecsm::server
