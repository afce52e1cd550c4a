// From a method and a path under /v1/ to what is asked, and of which key.
#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "doors/vault/transit_request.h"
#include "key_formats/key_name.h"
#include "support/refusal.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

using Segments = std::span<const absl::string_view>;
using Alternative = std::pair<absl::string_view, const char*>;

constexpr const char* kSignsOnly = "ecsm's keys sign and verify, and over its own API do ECDH";

// The parts of transit that are not offered: those beside keys/, and those under keys/NAME/.
const Alternative kOtherEndpoints[] = {
    {"encrypt", kSignsOnly},
    {"decrypt", kSignsOnly},
    {"rewrap", kSignsOnly},
    {"datakey", kSignsOnly},
    {"hmac", kSignsOnly},
    {"cmac", kSignsOnly},
    {"hash", "hash locally"},
    {"random", "use the operating system's generator"},
    {"export", "no private key leaves ecsm, and keys/NAME has the public ones"},
    {"backup", "use `ecsm-admin backup`"},
    {"restore", "use `ecsm-admin restore`"},
    {"wrapping_key", "use `ecsm keys import`"},
};
const Alternative kOtherKeyEndpoints[] = {
    {"config", "use `ecsm keys disable`, `enable` and `promote`"},
    {"trim", "use `ecsm keys delete --version`"},
    {"import", "use `ecsm keys import`"},
    {"import_version", "use `ecsm keys import`"},
    {"csr", "use `ecsm csr`"},
    {"set-certificate", "use `ecsm cert set`"},
};

absl::Status NotOfferedIfAmong(std::span<const Alternative> others, absl::string_view word) {
  const auto found = std::ranges::find(others, word, &Alternative::first);
  if (found == others.end()) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat(word, " is not offered; ", found->second));
}

bool IsEndpoint(absl::string_view word) {
  return word == "keys" || word == "sign" || word == "verify" ||
         std::ranges::count(kOtherEndpoints, word, &Alternative::first) > 0;
}

absl::Status UnsupportedPath(const HttpRequest& request,
                             const char* hint = "; ecsm serves transit's keys, sign and verify") {
  return absl::NotFoundError("unsupported path " + Excerpt(request.path) + hint);
}

enum class Verb : uint8_t { kRead, kList, kWrite, kDelete, kOther };

Verb VerbOf(const HttpRequest& request) {
  const std::string_view method = request.method;
  if (method == "POST" || method == "PUT") return Verb::kWrite;
  if (method == "DELETE") return Verb::kDelete;
  if (method == "LIST") return Verb::kList;
  if (method != "GET" && method != "HEAD") return Verb::kOther;
  bool list = false;
  return absl::SimpleAtob(request.Parameter("list").value_or(""), &list) && list ? Verb::kList
                                                                                 : Verb::kRead;
}

absl::StatusOr<VaultAction> OnlyWith(Verb wanted, Verb given, VaultAction action) {
  if (given == wanted) return action;
  return absl::OutOfRangeError(
      absl::StrCat("unsupported operation; this path takes ", wanted == Verb::kWrite  ? "POST"
                                                              : wanted == Verb::kList ? "LIST"
                                                                                      : "GET"));
}

// `rest` starts with the endpoint.
absl::StatusOr<VaultAction> TransitAction(const HttpRequest& request, Segments rest) {
  using enum VaultAction;
  const Verb verb = VerbOf(request);
  ECSM_RETURN_IF_ERROR(NotOfferedIfAmong(kOtherEndpoints, rest[0]));
  if (rest.size() > 3) return UnsupportedPath(request, kSlashInName);
  if (rest[0] != "keys") {
    if (rest.size() == 1) return UnsupportedPath(request);
    return OnlyWith(Verb::kWrite, verb, rest[0] == "sign" ? kSign : kVerify);
  }
  if (rest.size() == 1) return OnlyWith(Verb::kList, verb, kList);
  if (rest.size() == 3) {
    ECSM_RETURN_IF_ERROR(NotOfferedIfAmong(kOtherKeyEndpoints, rest[2]));
    if (rest[2] != "rotate") return UnsupportedPath(request, kSlashInName);
    return OnlyWith(Verb::kWrite, verb, kRotate);
  }
  if (verb == Verb::kDelete) {
    return absl::UnimplementedError("deletion is not offered here; use `ecsm keys delete`");
  }
  return verb == Verb::kWrite ? kCreate : OnlyWith(Verb::kRead, verb, kRead);
}

// For a path under sys/ or auth/.
absl::StatusOr<VaultAction> LookUpAction(const HttpRequest& request, absl::string_view path) {
  using enum VaultAction;
  const Verb verb = VerbOf(request);
  if (path == "sys/health") return OnlyWith(Verb::kRead, verb, kHealth);
  if (path == "sys/seal-status") return OnlyWith(Verb::kRead, verb, kSealStatus);
  if (path == "sys/init") return OnlyWith(Verb::kRead, verb, kInitStatus);
  if (path == "sys/leader") return OnlyWith(Verb::kRead, verb, kLeader);
  if (path == "auth/token/lookup-self") {
    return verb == Verb::kWrite ? kLookUpToken : OnlyWith(Verb::kRead, verb, kLookUpToken);
  }
  if (path == "auth/token/renew-self") {
    return absl::UnimplementedError("lease is not renewable; an ecsm token does not expire");
  }
  if (Std(path).starts_with("sys")) return UnsupportedPath(request);
  return UnsupportedPath(request, "; there is no login, so give an ecsm token as VAULT_TOKEN");
}

// Vault reads a namespace as the start of the path. To ignore it would give two teams one key.
std::string KeyPrefix(const HttpRequest& request, Segments mount) {
  std::vector<absl::string_view> parts = absl::StrSplit(
      Absl(request.Header("X-Vault-Namespace").value_or("")), '/', absl::SkipEmpty());
  if (!parts.empty() && parts.front() == "root") parts.erase(parts.begin());
  const auto own = parts.insert(parts.end(), mount.begin(), mount.end());
  if (const auto usual = std::find(own, parts.end(), "transit"); usual != parts.end()) {
    parts.erase(usual);
  }
  std::string prefix;
  for (const absl::string_view part : parts) absl::StrAppend(&prefix, part, "/");
  return prefix;
}

}  // namespace

absl::StatusOr<int> ReadHealthStatus(const HttpRequest& request, bool serving) {
  const char* name = serving ? "activecode" : "sealedcode";
  int status = 0;
  if (absl::SimpleAtoi(request.Parameter(name).value_or(serving ? "200" : "503"), &status) &&
      (status / 100 == 2 || status / 100 == 4 || status / 100 == 5)) {
    return status;
  }
  return BadField(name, "must be a status from 200 to 299, or from 400 to 599");
}

absl::StatusOr<VaultRoute> ReadVaultRoute(const HttpRequest& request) {
  const absl::string_view path = absl::StripSuffix(absl::StripPrefix(request.path, "/v1/"), "/");
  const std::vector<absl::string_view> segments = absl::StrSplit(path, '/');
  VaultRoute route;
  if (segments[0] == "sys" || segments[0] == "auth") {
    ECSM_ASSIGN_OR_RETURN(route.action, LookUpAction(request, path));
    return route;
  }

  // The mount is all that comes before the first word that can be an endpoint.
  const auto endpoint = std::find_if(segments.begin() + 1, segments.end(), IsEndpoint);
  if (endpoint == segments.end()) return UnsupportedPath(request);
  const Segments rest(endpoint, segments.end());
  ECSM_ASSIGN_OR_RETURN(route.action, TransitAction(request, rest));
  route.prefix = KeyPrefix(request, Segments(segments.begin(), endpoint));
  if (rest.size() == 3 && rest[0] != "keys") route.hash = std::string(rest[2]);
  if (rest.size() == 1) {
    if (!IsKeyNamePrefix(route.prefix)) return UnsupportedPath(request);
    return route;
  }
  route.name = absl::StrCat(route.prefix, rest[1]);
  if (absl::Status valid = CheckKeyName("the key's name", route.name); !valid.ok()) {
    return absl::NotFoundError(valid.message());
  }
  return route;
}

}  // namespace ecsm::server
