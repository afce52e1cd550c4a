#include "ecsmd/usage.h"

#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/match.h"

namespace ecsm::server {

void SetUsage(const std::string& program, const std::string& message) {
  absl::SetProgramUsageMessage(message);
  absl::FlagsUsageConfig usage;
  usage.version_string = [program] { return program + " " ECSM_VERSION "\n"; };
  // Abseil heads each group of flags with its source file's name.
  usage.normalize_filename = [program](absl::string_view file) -> std::string {
    const bool ours = absl::StrContains(file, "ecsmd/") || absl::EndsWith(file, "admin/main.cc");
    return ours ? program : "its libraries";
  };
  usage.contains_help_flags = [program](absl::string_view file) { return file == program; };
  absl::SetFlagsUsageConfig(usage);
}

}  // namespace ecsm::server
