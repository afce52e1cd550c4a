// What --help and --version print, for ecsmd and ecsm-admin.
#pragma once

#include <string>

namespace ecsm::server {

// Call it once, before the command line is parsed.
void SetUsage(const std::string& program, const std::string& message);

}  // namespace ecsm::server
