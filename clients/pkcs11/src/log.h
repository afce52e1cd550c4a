// The log that says what a return code cannot.
#pragma once

#include <string>
#include <string_view>

namespace ecsm::pkcs11 {

// Appends a line to `destination`: a path, "stderr", or nothing for no log. A file is opened for
// each line, since the host may close any descriptor that we keep.
void Log(const std::string& destination, std::string_view text);

}  // namespace ecsm::pkcs11
