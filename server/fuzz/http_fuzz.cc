// Bytes mean the same request however they are cut, and a path names only a valid key.
#include <cstdlib>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "doors/http/request_reader.h"
#include "doors/vault/transit_request.h"
#include "ecsm/bytes.h"
#include "key_formats/key_name.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

// Nothing unless the bytes start with a whole request.
std::optional<std::string> ReadInPieces(std::string_view bytes, size_t piece) {
  RequestReader reader;
  std::string unread;
  while (!reader.has_body()) {
    if (bytes.empty()) return std::nullopt;
    unread += bytes.substr(0, piece);
    bytes.remove_prefix(std::min(piece, bytes.size()));
    std::string_view input = unread;
    if (!reader.has_header() && reader.ReadHeader(input)) return std::nullopt;
    if (reader.has_header()) {
      if (reader.body_bytes() > 1 << 20 || reader.ReadBody(input)) return std::nullopt;
    }
    if (!reader.has_body() && input.size() > kMaxHttpHeaderBytes) std::abort();
    unread = std::string(input);
  }
  const HttpRequest& request = reader.request();
  const absl::StatusOr<VaultRoute> route = ReadVaultRoute(request);
  if (route.ok() && route->action > VaultAction::kList && !IsKeyName(route->name)) std::abort();
  if (ReadHealthStatus(request, true).value_or(200) < 200) std::abort();
  return absl::StrCat(Absl(request.method), " ", request.path, " ", Absl(request.body), " ",
                      unread.size() + bytes.size());
}

}  // namespace
}  // namespace ecsm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes = ecsm::AsText({data, size});
  if (ecsm::server::ReadInPieces(bytes, size) != ecsm::server::ReadInPieces(bytes, 1 + size % 13)) {
    std::abort();
  }
  return 0;
}
