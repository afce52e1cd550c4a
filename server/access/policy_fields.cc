#include "access/policy_fields.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

using Node = YamlDocument::Node;
using Kind = YamlDocument::Kind;

constexpr size_t kMaxValues = 500'000;
constexpr size_t kMaxValueBytes = 2048;
constexpr size_t kMaxKeptBytes = 16 << 20;

}  // namespace

std::string Lowered(const Node& node) { return absl::AsciiStrToLower(Absl(node.text())); }

absl::StatusOr<PolicyFields> ReadFields(const Node& node,
                                        std::initializer_list<const char*> known) {
  if (node.kind() != Kind::kMap) {
    return node.Fault("expected a mapping with: ", absl::StrJoin(known, ", "));
  }
  PolicyFields fields;
  const std::vector<Node> entries = node.children();
  for (size_t i = 0; i + 1 < entries.size(); i += 2) {
    const std::string name = Lowered(entries[i]);
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      return entries[i].Fault("unknown field; expected one of: ", absl::StrJoin(known, ", "));
    }
    if (!fields.emplace(name, entries[i + 1]).second) {
      return entries[i].Fault("`", name, "` is given twice");
    }
  }
  return fields;
}

absl::StatusOr<std::string> ReadText(const Node& node) {
  if (!node.text().empty() && node.text().size() <= kMaxValueBytes) return std::string(node.text());
  return node.Fault("expected a text of 1 to ", kMaxValueBytes, " bytes");
}

absl::StatusOr<std::string> ReadName(const Node& node, const char* whose) {
  const std::string_view name = node.text();
  if (name.empty() || name.size() > 128 || !std::ranges::all_of(name, absl::ascii_isprint)) {
    return node.Fault(whose, "'s name is 1 to 128 ASCII characters");
  }
  return std::string(name);
}

absl::StatusOr<std::vector<Node>> PolicyLists::Items(const Node& node) {
  if (node.kind() == Kind::kNull) return std::vector<Node>();
  std::vector<Node> items = node.kind() == Kind::kList ? node.children() : std::vector{node};
  values_ += items.size();
  if (values_ > kMaxValues) return node.Fault("more than ", kMaxValues, " values");
  return items;
}

absl::StatusOr<std::vector<Node>> PolicyLists::Texts(const Node& node) {
  ECSM_ASSIGN_OR_RETURN(std::vector<Node> items, Items(node));
  for (const Node& item : items) ECSM_RETURN_IF_ERROR(ReadText(item).status());
  return items;
}

absl::StatusOr<std::string> PolicyLists::Keep(const Node& node) {
  kept_bytes_ += sizeof(std::string) + node.text().size();
  if (kept_bytes_ <= kMaxKeptBytes) return ReadText(node);
  return node.Fault("the rules for workloads take more than ", kMaxKeptBytes >> 20, " MiB");
}

}  // namespace ecsm::server
