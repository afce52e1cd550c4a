// What people write about a key: its description and its labels.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace ecsm::server {

using Labels = std::map<std::string, std::string>;

struct KeyDetails {
  size_t bytes() const;

  std::string description;
  Labels labels;
};

// Their errors name the fields `labels` and `description`.
absl::Status CheckLabels(const Labels& labels);
absl::Status CheckDetails(const KeyDetails& details);

// NAME=VALUE. No name has an '='.
std::string LabelText(std::string_view name, std::string_view value);

}  // namespace ecsm::server
