#include "log.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <tuple>

#include "support/descriptor.h"

namespace ecsm::pkcs11 {

void Log(const std::string& destination, std::string_view text) {
  if (destination.empty()) return;
  const time_t now = time(nullptr);
  tm utc{};
  std::array<char, 32> stamp{};
  strftime(stamp.data(), stamp.size(), "%FT%TZ", gmtime_r(&now, &utc));
  std::string line = std::string(stamp.data()) + " ecsm-pkcs11[" + std::to_string(getpid()) + "] ";
  line += text;
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, '?');
  line += '\n';

  constexpr int kAppend = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK;
  const server::Descriptor file(destination == "stderr" ? -1
                                                        : open(destination.c_str(), kAppend, 0600));
  std::ignore = write(file ? file.get() : STDERR_FILENO, line.data(), line.size());
}

}  // namespace ecsm::pkcs11
