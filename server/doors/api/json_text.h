// The JSON of the AWS and Vault dialects: reading an object's plain fields, and writing text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace ecsm::server {

inline constexpr size_t kMaxJsonDepth = 16;
inline constexpr size_t kMaxJsonFields = 64;  // Of the outer object.

struct JsonField {
  enum class Type : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  std::string name;
  Type type = Type::kNull;
  std::string text;  // Of a boolean, a number or a string. What is nested is not kept.
};

struct JsonObject {
  // Null if it is absent. Of a repeated name, the last.
  static JsonField* Find(std::span<JsonField> fields, std::string_view name);
  JsonField* Find(std::string_view name) { return Find(fields, name); }

  size_t item_count() const { return item_starts.size(); }
  std::span<JsonField> Item(size_t index);

  std::vector<JsonField> fields;
  // The fields of the list's items, end to end.
  std::vector<JsonField> item_fields;
  std::vector<size_t> item_starts;
};

// The one field whose value, an array of objects, is kept.
struct JsonList {
  std::string_view name = {};
  size_t max_items = 0;
  std::span<const std::string_view> kept_fields = {};
};

// An empty text and `null` are empty objects. An error is INVALID_ARGUMENT, and repeats nothing of
// the text. Time and memory are in proportion to the text.
absl::StatusOr<JsonObject> ReadJsonObject(std::string_view text, const JsonList& list = {});

// For a text that another parser is to read: refuses one that is nested too deeply, or that has
// more than `max_values` values.
absl::Status CheckJsonLimits(std::string_view text, size_t max_values);

// Base64 as Go and the AWS SDKs read it: with its padding, and with no white space but line ends. A
// laxer reader would take text that its caller forgot to encode, and have other bytes signed.
bool ReadPaddedBase64(std::string_view text, std::string& bytes);

// With its quotation marks. Bytes that are not UTF-8 are replaced.
std::string JsonString(std::string_view text);

// What a caller wrote, in quotation marks and short enough for a message.
std::string Excerpt(std::string_view text);

}  // namespace ecsm::server
