// Finds the PEM blocks in a text as people really have it: with other text around them, any line
// ends, indentation, or line breaks that became spaces or "\n" on the way through a variable.
// No branch or address depends on what a block encodes.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "support/text.h"

namespace ecsm::server {

struct PemBlock {
  std::string_view label;  // "PUBLIC KEY"
  std::string_view body;

  bool encrypted() const;

  // An error reads on from the name of the text, as do those of SplitPem.
  absl::StatusOr<SecretString> Der() const;
};

// At least one block, or an error. The blocks point into `text`.
absl::StatusOr<std::vector<PemBlock>> SplitPem(std::string_view text);

// One block, in lines of 64 characters.
SecretString WritePemBlock(std::string_view label, std::string_view der);

}  // namespace ecsm::server
