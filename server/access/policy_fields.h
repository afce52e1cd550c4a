// The shapes that every part of the policy file is made of. No message repeats the file's text.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "access/yaml_document.h"

namespace ecsm::server {

// Of a mapping, by their names in lower case. A field that is absent is a null node.
using PolicyFields = std::map<std::string, YamlDocument::Node>;

std::string Lowered(const YamlDocument::Node& node);

// An unknown or repeated field is an error.
absl::StatusOr<PolicyFields> ReadFields(const YamlDocument::Node& node,
                                        std::initializer_list<const char*> known);

// Neither empty nor very long.
absl::StatusOr<std::string> ReadText(const YamlDocument::Node& node);

// What the file calls an identity or an issuer. `whose` is "an identity" or "an issuer".
absl::StatusOr<std::string> ReadName(const YamlDocument::Node& node, const char* whose);

// Reads the lists of one file, and bounds their sum: YAML aliases let a small file stand for a huge
// one.
class PolicyLists {
 public:
  // A list, or one item that stands for a list of one.
  absl::StatusOr<std::vector<YamlDocument::Node>> Items(const YamlDocument::Node& node);
  // The same, of items that ReadText accepts.
  absl::StatusOr<std::vector<YamlDocument::Node>> Texts(const YamlDocument::Node& node);
  // For a text that is kept again wherever an alias names it.
  absl::StatusOr<std::string> Keep(const YamlDocument::Node& node);

 private:
  size_t values_ = 0;
  size_t kept_bytes_ = 0;
};

}  // namespace ecsm::server
