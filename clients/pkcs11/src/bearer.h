// The server's token, which is called the bearer here, since in PKCS#11 a token is a device.
#pragma once

#include <memory>

#include "config.h"

namespace ecsm::pkcs11 {

inline constexpr size_t kLongestBearer = 7 << 10;  // As the server's limit for an issuer's token.

// Without the white space around it. Null if it could not be sent in a header.
std::shared_ptr<const SecretString> ParseBearer(std::string_view text);

// For any number of threads.
class BearerFile {
 public:
  // Fails if the file holds no bearer.
  explicit BearerFile(std::string path) : path_(std::move(path)), last_(Read()) {}

  // Reads the file again, which costs little beside a request. While it is being rewritten, or if
  // the process has given up the right to read it, the last bearer serves.
  std::shared_ptr<const SecretString> Current();

 private:
  std::shared_ptr<const SecretString> Read() const;

  const std::string path_;
  std::shared_ptr<const SecretString> last_;  // Guarded by state_mutex.
};

}  // namespace ecsm::pkcs11
