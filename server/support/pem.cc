#include "support/pem.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace ecsm::server {
namespace {

// Removes everything up to and including `mark` from `text`, and returns what was before the mark.
std::optional<std::string_view> TakeUntil(std::string_view mark, std::string_view& text) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, at);
  text.remove_prefix(at + mark.size());
  return before;
}

}  // namespace

absl::StatusOr<SecretString> PemBlock::Der() const {
  SecretString base64;
  base64.Reveal().reserve(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    const std::string_view rest = body.substr(i);
    if (rest.starts_with("\\n") || rest.starts_with("\\r")) {
      ++i;
    } else if (!absl::ascii_isspace(body[i])) {
      base64.Reveal().push_back(body[i]);
    }
  }
  SecretString der;
  if (!absl::Base64Unescape(base64.Reveal(), &der.Reveal())) {
    return absl::InvalidArgumentError("has a PEM block that is not valid base64");
  }
  return der;
}

absl::StatusOr<std::vector<PemBlock>> SplitPem(std::string_view text) {
  std::vector<PemBlock> blocks;
  while (TakeUntil("-----BEGIN ", text)) {
    const auto label = TakeUntil("-----", text);
    const auto body = TakeUntil("-----END ", text);
    if (!label || !body || !text.starts_with(*label)) {
      return absl::InvalidArgumentError("is cut short: a BEGIN line has no matching END line");
    }
    blocks.push_back({*label, *body});
  }
  if (blocks.empty()) return absl::InvalidArgumentError("is not PEM: it has no -----BEGIN line");
  return blocks;
}

}  // namespace ecsm::server
