#include "access/access_policy.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "access/token.h"
#include "key_formats/key_name.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

// YAML aliases let a small file stand for a huge one.
constexpr size_t kMaxValues = 500'000;
constexpr size_t kMaxValueBytes = 2048;

absl::Status Fault(const YAML::Mark& where, const auto&... cause) {
  return absl::InvalidArgumentError(absl::StrCat("line ", where.line + 1, ": ", cause...));
}

// Host names have no letter case; URIs do.
std::string CertificateKey(const std::string& name) {
  return name.find(':') == std::string::npos ? absl::AsciiStrToLower(name) : name;
}

bool IsTokenHash(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.size() == kPrefix.size() + 64 && text.starts_with(kPrefix) &&
         std::ranges::all_of(text.substr(kPrefix.size()), absl::ascii_isxdigit);
}

// A field that is absent is a null node.
using Fields = std::map<std::string, YAML::Node>;

absl::StatusOr<Fields> ReadFields(const YAML::Node& node, const std::vector<std::string>& known) {
  const std::string expected = absl::StrJoin(known, ", ");
  if (!node.IsMap()) return Fault(node.Mark(), "expected a mapping with: ", expected);
  Fields fields;
  for (const auto& field : node) {
    const std::string name = absl::AsciiStrToLower(field.first.Scalar());
    if (std::ranges::find(known, name) == known.end()) {
      return Fault(field.first.Mark(), "unknown field; expected one of: ", expected);
    }
    if (!fields.emplace(name, field.second).second) {
      return Fault(field.first.Mark(), "`", name, "` is given twice");
    }
  }
  return fields;
}

absl::StatusOr<KeyPattern> ReadPattern(const YAML::Node& node) {
  KeyPattern pattern = {node.Scalar(), node.Scalar().ends_with('*')};
  if (pattern.is_prefix) pattern.text.pop_back();
  if (pattern.is_prefix ? IsKeyNamePrefix(pattern.text) : IsKeyName(pattern.text)) return pattern;
  return Fault(node.Mark(), "a key pattern is a key's name, or the start of one and then *");
}

// Whether a second document follows the first. YAML::LoadAll never returns on some stray commas.
bool HasSecondDocument(const std::string& text) {
  struct Ignore final : YAML::EventHandler {
    void OnDocumentStart(const YAML::Mark&) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                         YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                    YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
  } ignore;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  return parser.HandleNextDocument(ignore) && parser.HandleNextDocument(ignore);
}

}  // namespace

class AccessPolicy::Parser {
 public:
  absl::StatusOr<AccessPolicy> Read(const YAML::Node& root) && {
    // An empty file is more likely one that is being written than a wish to deny everything.
    if (root.IsNull()) {
      return absl::InvalidArgumentError("is empty; to deny everything, write `identities: {}`");
    }
    ECSM_ASSIGN_OR_RETURN(Fields fields, ReadFields(root, {"identities"}));
    const YAML::Node identities = fields["identities"];
    if (!identities.IsMap()) return Fault(root.Mark(), "`identities` must map names to identities");

    std::map<std::string, bool> seen;
    for (const auto& entry : identities) {
      const std::string& name = entry.first.Scalar();
      if (name.empty() || name.size() > 128 || !std::ranges::all_of(name, absl::ascii_isprint)) {
        return Fault(entry.first.Mark(), "an identity's name is 1 to 128 ASCII characters");
      }
      if (std::exchange(seen[name], true)) {
        return Fault(entry.first.Mark(), "this identity is given twice");
      }
      ECSM_RETURN_IF_ERROR(ReadIdentity(entry.first, entry.second));
    }
    policy_.identities_ = seen.size();
    return std::move(policy_);
  }

 private:
  // A list, or one item that stands for a list of one.
  absl::StatusOr<std::vector<YAML::Node>> ReadList(const YAML::Node& node) {
    std::vector<YAML::Node> items;
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) items.push_back(item);
    } else if (!node.IsNull()) {
      items.push_back(node);
    }
    values_ += items.size();
    if (values_ > kMaxValues) return Fault(node.Mark(), "more than ", kMaxValues, " values");
    return items;
  }

  absl::StatusOr<std::vector<YAML::Node>> ReadTexts(const YAML::Node& node) {
    ECSM_ASSIGN_OR_RETURN(std::vector<YAML::Node> items, ReadList(node));
    for (const YAML::Node& item : items) {
      if (!item.IsScalar() || item.Scalar().empty() || item.Scalar().size() > kMaxValueBytes) {
        return Fault(item.Mark(), "expected a text of 1 to ", kMaxValueBytes, " bytes");
      }
    }
    return items;
  }

  absl::StatusOr<Actions> ReadActions(const YAML::Node& node, Actions possible) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<YAML::Node> items, ReadTexts(node));
    Actions actions;
    for (const YAML::Node& item : items) {
      const std::string wanted = absl::AsciiStrToLower(item.Scalar());
      Actions named;
      std::string choices;
      for (size_t i = 0; i < kActionCount; ++i) {
        if (!possible[i]) continue;
        const std::string_view name = Name(static_cast<Action>(i));
        named[i] = wanted == name || wanted == "*";
        absl::StrAppend(&choices, Absl(name), ", ");
      }
      if (named.none()) return Fault(item.Mark(), "expected one of: ", choices, "\"*\"");
      actions |= named;
    }
    return actions;
  }

  absl::Status ReadGrant(const YAML::Node& node, Identity& identity) {
    ECSM_ASSIGN_OR_RETURN(Fields fields, ReadFields(node, {"keys", "operations"}));
    ECSM_ASSIGN_OR_RETURN(const std::vector<YAML::Node> keys, ReadTexts(fields["keys"]));
    ECSM_ASSIGN_OR_RETURN(const Actions actions,
                          ReadActions(fields["operations"], ActionsOnStoredKeys()));
    if (keys.empty() || actions.none()) {
      return Fault(node.Mark(), "a grant needs both `keys` and `operations`");
    }
    for (const YAML::Node& key : keys) {
      ECSM_ASSIGN_OR_RETURN(KeyPattern pattern, ReadPattern(key));
      identity.grants.push_back({std::move(pattern), actions});
    }
    return absl::OkStatus();
  }

  static absl::Status Enrol(Index& index, std::string credential, const YAML::Node& where,
                            const SharedIdentity& identity) {
    if (index.emplace(std::move(credential), identity).first->second == identity) {
      return absl::OkStatus();
    }
    return Fault(where.Mark(), "this credential already belongs to another identity");
  }

  absl::Status ReadIdentity(const YAML::Node& name, const YAML::Node& node) {
    ECSM_ASSIGN_OR_RETURN(Fields fields,
                          ReadFields(node, {"tokens", "certificates", "allow", "grants"}));
    const auto identity = std::make_shared<Identity>();
    identity->name = name.Scalar();
    ECSM_ASSIGN_OR_RETURN(identity->allowed,
                          ReadActions(fields["allow"], ActionsWithoutStoredKey()));
    ECSM_ASSIGN_OR_RETURN(const std::vector<YAML::Node> grants, ReadList(fields["grants"]));
    for (const YAML::Node& grant : grants) ECSM_RETURN_IF_ERROR(ReadGrant(grant, *identity));

    ECSM_ASSIGN_OR_RETURN(const std::vector<YAML::Node> tokens, ReadTexts(fields["tokens"]));
    for (const YAML::Node& token : tokens) {
      std::string hash = absl::AsciiStrToLower(token.Scalar());
      if (!IsTokenHash(hash)) {
        return Fault(
            token.Mark(),
            "a token is given as its hash, sha256:HEX, as `ecsm-admin new-token` prints it");
      }
      if (hash == HashToken("")) return Fault(token.Mark(), "this is the hash of an empty token");
      ECSM_RETURN_IF_ERROR(Enrol(policy_.by_token_hash_, std::move(hash), token, identity));
    }
    ECSM_ASSIGN_OR_RETURN(const std::vector<YAML::Node> names, ReadTexts(fields["certificates"]));
    for (const YAML::Node& certificate : names) {
      ECSM_RETURN_IF_ERROR(Enrol(policy_.by_certificate_name_, CertificateKey(certificate.Scalar()),
                                 certificate, identity));
    }
    return absl::OkStatus();
  }

  AccessPolicy policy_;
  size_t values_ = 0;
};

absl::StatusOr<AccessPolicy> AccessPolicy::Parse(std::string_view yaml) {
  const std::string text = absl::StrReplaceAll(Absl(yaml), {{"\r\n", "\n"}, {"\r", "\n"}});
  try {
    if (HasSecondDocument(text)) {
      return absl::InvalidArgumentError("holds more than one YAML document");
    }
    return Parser().Read(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is taken from the file.
    return Fault(error.mark, "not valid YAML (", error.msg.substr(0, error.msg.find(':')),
                 "); indent with spaces, and put a * in quotes");
  }
}

absl::StatusOr<SharedIdentity> AccessPolicy::ForTokenHash(const std::string& hash) const {
  const auto found = by_token_hash_.find(hash);
  if (found == by_token_hash_.end()) return absl::UnauthenticatedError("the token is not known");
  return found->second;
}

absl::StatusOr<SharedIdentity> AccessPolicy::ForCertificate(
    std::span<const std::string> names) const {
  SharedIdentity identity;
  for (const std::string& name : names) {
    const auto found = by_certificate_name_.find(CertificateKey(name));
    if (found == by_certificate_name_.end()) continue;
    if (identity && identity != found->second) {
      return absl::UnauthenticatedError("the client certificate matches more than one identity");
    }
    identity = found->second;
  }
  if (!identity) return absl::UnauthenticatedError("the client certificate matches no identity");
  return identity;
}

}  // namespace ecsm::server
