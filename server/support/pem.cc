#include "support/pem.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "support/codecs.h"
#include "support/secret_text.h"

namespace ecsm::server {

bool PemBlock::encrypted() const {
  // The header is Proc-Type, of RFC 1421.
  return label.starts_with("ENCRYPTED ") || ct::Contains(body, "-Type:");
}

absl::StatusOr<SecretString> PemBlock::Der() const {
  SecretString base64;
  base64.Reveal().reserve(body.size());
  std::string_view rest = body;
  while (const std::optional<std::string_view> line = ct::TakeUntil("\\", rest)) {
    base64.Reveal() += *line;
    if (rest.starts_with('n') || rest.starts_with('r')) {
      rest.remove_prefix(1);
    } else {
      base64.Reveal() += '\\';
    }
  }
  base64.Reveal() += rest;
  std::optional<SecretString> der = FromBase64(base64.Reveal(), Base64::kStandard);
  if (!der) return absl::InvalidArgumentError("has a PEM block that is not valid base64");
  return *std::move(der);
}

absl::StatusOr<std::vector<PemBlock>> SplitPem(std::string_view text) {
  std::vector<PemBlock> blocks;
  while (ct::TakeUntil("-----BEGIN ", text)) {
    const auto label = ct::TakeUntil("-----", text);
    const auto body = ct::TakeUntil("-----END ", text);
    if (!label || !body || !text.starts_with(*label)) {
      return absl::InvalidArgumentError("is cut short: a BEGIN line has no matching END line");
    }
    blocks.push_back({*label, *body});
  }
  if (blocks.empty()) return absl::InvalidArgumentError("is not PEM: it has no -----BEGIN line");
  return blocks;
}

SecretString WritePemBlock(std::string_view label, std::string_view der) {
  constexpr size_t kLineBytes = 48;
  SecretString pem;
  std::string& text = pem.Reveal();
  text.reserve(2 * (label.size() + der.size()) + 64);
  absl::StrAppend(&text, "-----BEGIN ", Absl(label), "-----\n");
  for (size_t at = 0; at < der.size(); at += kLineBytes) {
    absl::StrAppend(&text, ToBase64(der.substr(at, kLineBytes), Base64::kStandard).Reveal(), "\n");
  }
  absl::StrAppend(&text, "-----END ", Absl(label), "-----\n");
  return pem;
}

}  // namespace ecsm::server
