#include "access/yaml_document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

// A `{` that starts a line could open the key of a mapping, and yaml-cpp holds every token until it
// knows: all of a JSON file, at 30 times its size. After "--- " no key can start, so this moves the
// start of the document to the line of its `{`.
void MarkStartOfJson(std::string& text) {
  size_t next = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  size_t marker = std::string::npos;
  while ((next = text.find_first_not_of(" \n", next)) != std::string::npos) {
    if (text[next] == '#') {
      next = text.find('\n', next);
    } else if (marker == std::string::npos && text.compare(next, 4, "---\n") == 0) {
      marker = std::exchange(next, next + 4);
    } else {
      break;
    }
  }
  if (next == std::string::npos || text[next] != '{') return;
  while (next > 0 && text[next - 1] == ' ') --next;
  text.insert(next, "--- ");
  if (marker != std::string::npos) text[marker] = '#';
}

}  // namespace

class YamlDocument::Builder final : public YAML::EventHandler {
 public:
  explicit Builder(YamlDocument& document) : records_(document.records_), texts_(document.texts_) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Kind::kNull, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node::Record& alias = Add(Kind::kNull, mark, YAML::NullAnchor);
    alias.is_alias = true;
    alias.begin = anchors_.at(anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node::Record& text = Add(Kind::kText, mark, anchor);
    text.begin = texts_.size();
    texts_ += value;
    text.end = texts_.size();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Add(Kind::kList, mark, anchor));
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Add(Kind::kMap, mark, anchor));
  }
  void OnMapEnd() override { Close(); }

 private:
  Node::Record& Add(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {  // They are numbered from 1, as they appear.
      anchors_.resize(std::max(anchors_.size(), anchor + 1));
      anchors_[anchor] = records_.size();
    }
    records_.push_back({.kind = kind, .line = static_cast<uint32_t>(mark.line + 1)});
    return records_.back();
  }

  void Open(Node::Record& parent) {
    parent.begin = records_.size();
    open_.push_back(&parent);
  }

  void Close() {
    open_.back()->end = records_.size();
    open_.pop_back();
  }

  std::deque<Node::Record>& records_;
  std::string& texts_;
  std::vector<uint32_t> anchors_;
  std::vector<Node::Record*> open_;
};

absl::StatusOr<YamlDocument> YamlDocument::Parse(std::string_view yaml) {
  std::string text = absl::StrReplaceAll(Absl(yaml), {{"\r\n", "\n"}, {"\r", "\n"}});
  MarkStartOfJson(text);
  std::istringstream stream(std::move(text));
  YamlDocument document;
  Builder builder(document);
  try {
    YAML::Parser parser(stream);
    // Not in a loop, since a stray comma gives empty documents for ever.
    if (parser.HandleNextDocument(builder) && parser.HandleNextDocument(builder)) {
      return absl::InvalidArgumentError("holds more than one YAML document");
    }
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is taken from the file.
    return absl::InvalidArgumentError(absl::StrCat(
        "line ", error.mark.line + 1, ": not valid YAML (",
        error.msg.substr(0, error.msg.find(':')), "); indent with spaces, and put a * in quotes"));
  }
  return document;
}

std::string_view YamlDocument::Node::text() const {
  if (kind() != Kind::kText) return {};
  return std::string_view(document_->texts_).substr(record().begin, record().end - record().begin);
}

std::vector<YamlDocument::Node> YamlDocument::Node::children() const {
  std::vector<Node> children;
  if (kind() != Kind::kList && kind() != Kind::kMap) return children;
  for (uint32_t index = record().begin; index < record().end;) {
    const Record& child = document_->records_[index];
    children.push_back({*document_, child.is_alias ? child.begin : index});
    index = child.kind == Kind::kList || child.kind == Kind::kMap ? child.end : index + 1;
  }
  return children;
}

}  // namespace ecsm::server
