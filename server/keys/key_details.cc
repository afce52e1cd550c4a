#include "keys/key_details.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "support/refusal.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxLabels = 32;
constexpr size_t kMaxLabelBytes = 128;  // Of a name, and of a value.
constexpr size_t kMaxDescriptionBytes = 1024;

bool IsLabelName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxLabelBytes && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-' || c == '/';
         });
}

}  // namespace

size_t KeyDetails::bytes() const {
  size_t total = description.size();
  for (const auto& [name, value] : labels) total += name.size() + 1 + value.size();
  return total;
}

absl::Status CheckLabels(const Labels& labels) {
  if (labels.size() > kMaxLabels) return BadField("labels", "would be more than 32");
  for (const auto& [name, value] : labels) {
    if (!IsLabelName(name)) {
      return BadField("labels",
                      "need names of 1 to 128 letters, digits, '.', '_', '-' and '/', with a "
                      "letter or digit first");
    }
    if (value.size() > kMaxLabelBytes || !std::ranges::all_of(value, absl::ascii_isprint)) {
      return BadField("labels", absl::StrCat("need values of at most 128 printable ASCII "
                                             "characters, which that of \"",
                                             name, "\" is not"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDetails(const KeyDetails& details) {
  if (details.description.size() > kMaxDescriptionBytes) {
    return BadField("description", "is over the limit of 1,024 bytes");
  }
  return CheckLabels(details.labels);
}

std::string LabelText(std::string_view name, std::string_view value) {
  return absl::StrCat(Absl(name), "=", Absl(value));
}

}  // namespace ecsm::server
