#include "doors/api/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

std::string TooDeep() {
  return absl::StrCat("the body is nested more than ", kMaxJsonDepth, " deep");
}

// Takes the parser's events. No tree is built, so what is not wanted takes no memory.
class ObjectReader {
 public:
  using Type = JsonField::Type;

  explicit ObjectReader(const JsonList& list) : list_(list) {}

  absl::StatusOr<JsonObject> Take() && {
    if (!fault_.empty()) return absl::InvalidArgumentError(fault_);
    return std::move(object_);
  }

  bool null() { return depth_ == 0 || Value(Type::kNull, ""); }
  bool boolean(bool value) { return Value(Type::kBoolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return Value(Type::kNumber, std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return Value(Type::kNumber, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) {
    return Value(Type::kNumber, text);
  }
  bool string(const std::string& value) { return Value(Type::kString, value); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) {
    return (depth_ == 0 || Value(Type::kObject, "")) && Enter();
  }
  bool start_array(size_t /*size*/) { return Value(Type::kArray, "") && Enter(); }
  bool end_object() { return Leave(); }
  bool end_array() { return Leave(); }

  bool key(const std::string& name) {
    name_ = name;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    return Fail("the body is not valid JSON, from byte ", position);
  }

 private:
  bool Value(Type type, std::string_view text) {
    if (depth_ == 0) return Fail("the body must be a JSON object");
    if (depth_ == 1) return OuterField(type, text);
    if (in_list_ && depth_ == 2) return StartItem(type);
    if (in_list_ && depth_ == 3) ItemField(type, text);
    return true;
  }

  bool OuterField(Type type, std::string_view text) {
    if (object_.fields.size() == kMaxJsonFields) {
      return Fail("the body has more than ", kMaxJsonFields, " fields");
    }
    in_list_ = list_.max_items > 0 && name_ == list_.name;
    if (in_list_ && object_.Find(name_) != nullptr) return Fail(name_, " is given twice");
    if (in_list_ && type != Type::kArray && type != Type::kNull) return NotAList();
    object_.fields.push_back(JsonField{name_, type, std::string(text)});
    return true;
  }

  bool StartItem(Type type) {
    if (type != Type::kObject) return NotAList();
    if (object_.item_count() == list_.max_items) {
      return Fail(Absl(list_.name), " has more than ", list_.max_items, " items");
    }
    object_.item_starts.push_back(object_.item_fields.size());
    return true;
  }

  void ItemField(Type type, std::string_view text) {
    if (std::ranges::find(list_.kept_fields, name_) == list_.kept_fields.end()) return;
    JsonField* earlier = JsonObject::Find(object_.Item(object_.item_count() - 1), name_);
    JsonField& field = earlier != nullptr ? *earlier : object_.item_fields.emplace_back();
    field = JsonField{name_, type, std::string(text)};
  }

  bool Enter() { return ++depth_ <= kMaxJsonDepth || Fail(TooDeep()); }
  bool Leave() {
    --depth_;
    return true;
  }

  bool NotAList() { return Fail(Absl(list_.name), " must be a list of objects"); }
  bool Fail(const auto&... cause) {
    fault_ = absl::StrCat(cause...);
    return false;
  }

  const JsonList& list_;
  JsonObject object_;
  std::string name_;  // Of the value that comes next.
  size_t depth_ = 0;
  bool in_list_ = false;
  std::string fault_;
};

}  // namespace

JsonField* JsonObject::Find(std::span<JsonField> fields, std::string_view name) {
  const auto found = std::ranges::find(fields.rbegin(), fields.rend(), name, &JsonField::name);
  return found == fields.rend() ? nullptr : &*found;
}

std::span<JsonField> JsonObject::Item(size_t index) {
  const size_t end = index + 1 < item_count() ? item_starts[index + 1] : item_fields.size();
  return std::span(item_fields).subspan(item_starts[index], end - item_starts[index]);
}

absl::StatusOr<JsonObject> ReadJsonObject(std::string_view text, const JsonList& list) {
  ObjectReader reader(list);
  if (!Trimmed(text).empty()) nlohmann::json::sax_parse(text.begin(), text.end(), &reader);
  return std::move(reader).Take();
}

absl::Status CheckJsonLimits(std::string_view text, size_t max_values) {
  size_t depth = 0;
  size_t values = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '"') in_string = !in_string;
    if (in_string && next == '\\') ++at;
    if (in_string) continue;
    // Some parsers take such strings too, and brackets within them would be miscounted here.
    if (next == '\'') {
      return absl::InvalidArgumentError("JSON's strings take double quotation marks");
    }
    const bool opens = next == '{' || next == '[';
    if (opens && ++depth > kMaxJsonDepth) return absl::InvalidArgumentError(TooDeep());
    if ((next == '}' || next == ']') && depth > 0) --depth;
    if ((opens || next == ',') && ++values > max_values) {
      return absl::InvalidArgumentError(
          absl::StrCat("the body has more than ", max_values, " values"));
    }
  }
  return absl::OkStatus();
}

bool ReadPaddedBase64(std::string_view text, std::string& bytes) {
  size_t digits = 0;
  for (const char next : text) {
    if (next == '\r' || next == '\n') continue;
    if (next <= ' ' || next == '.') return false;  // Abseil takes a full stop for padding.
    ++digits;
  }
  return digits % 4 == 0 && absl::Base64Unescape(Absl(text), &bytes);
}

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMost = 64;
  return absl::StrCat("\"", absl::CHexEscape(Absl(text.substr(0, kMost))),
                      text.size() > kMost ? "...\"" : "\"");
}

}  // namespace ecsm::server
