// A YAML document in 16 bytes a node. yaml-cpp's own tree takes about 50 times the file's size.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace ecsm::server {

class YamlDocument {
 public:
  enum class Kind : uint8_t { kNull, kText, kList, kMap };

  // Refers to its document. A default one is null, as a field that is absent.
  class Node {
   public:
    Node() = default;

    Kind kind() const { return document_ != nullptr ? record().kind : Kind::kNull; }
    // Empty unless it is a text.
    std::string_view text() const;
    // A list's items, or a map's keys and values by turns. An alias gives the node that it names.
    std::vector<Node> children() const;

    // INVALID_ARGUMENT that gives this node's line.
    absl::Status Fault(const auto&... cause) const {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", document_ != nullptr ? record().line : 1, ": ", cause...));
    }

   private:
    friend class YamlDocument;
    struct Record {
      Kind kind = Kind::kNull;
      bool is_alias = false;
      uint32_t line = 0;
      // Of a text, in texts_. Of a list or a map, its descendants in records_. An alias has the
      // node that it names in `begin`.
      uint32_t begin = 0;
      uint32_t end = 0;
    };

    Node(const YamlDocument& document, uint32_t index) : document_(&document), index_(index) {}
    const Record& record() const { return document_->records_[index_]; }

    const YamlDocument* document_ = nullptr;
    uint32_t index_ = 0;
  };

  // Takes one document of under 4 GiB, with any line ends. An error repeats nothing of it.
  static absl::StatusOr<YamlDocument> Parse(std::string_view yaml);

  Node root() const { return records_.empty() ? Node() : Node(*this, 0); }

 private:
  class Builder;

  std::deque<Node::Record> records_;  // Each node before its descendants.
  std::string texts_;
};

}  // namespace ecsm::server
