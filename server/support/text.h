// Text as it comes from files and goes into messages.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ecsm::server {

// Debian builds Abseil with a string_view of its own.
inline absl::string_view Absl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view Std(absl::string_view text) { return {text.data(), text.size()}; }

// Without a UTF-8 byte-order mark and the white space around it. The text may be a secret.
std::string_view Trimmed(std::string_view text);

// The same status, its message following `prefix`.
absl::Status Prefixed(std::string_view prefix, const absl::Status& status);

// A string that is wiped when dropped. Growing it past its capacity would leave a copy behind.
class SecretString {
 public:
  // On the heap, so that a move copies nothing.
  SecretString() { text_.reserve(sizeof(std::string)); }
  SecretString(SecretString&&) = default;
  SecretString& operator=(SecretString&& other) noexcept {
    text_.swap(other.text_);
    return *this;
  }
  ~SecretString();

  std::string& Reveal() { return text_; }
  const std::string& Reveal() const { return text_; }

  friend bool operator==(const SecretString& a, const SecretString& b);

 private:
  std::string text_;
};

}  // namespace ecsm::server
