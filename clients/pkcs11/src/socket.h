// A connected socket whose every wait has a deadline, and which raises no SIGPIPE in the host.
#pragma once

#include <sys/socket.h>

#include <span>

#include "config.h"
#include "support/descriptor.h"

namespace ecsm::pkcs11 {

// One replica gave no answer. Another may.
class NoAnswer : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    kBroken,   // Refused, closed or reset.
    kLate,     // Silent until the deadline.
    kLasting,  // Asking again will not help, as with a wrong certificate.
  };
  NoAnswer(Kind kind, const std::string& cause) : runtime_error(cause), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

class Socket {
 public:
  // Tries each address of the host.
  Socket(const Url& url, Deadline deadline);

  void Send(std::string_view bytes, Deadline deadline);
  // Returns at least one byte.
  size_t Receive(std::span<char> buffer, Deadline deadline);

  // Lets go of the descriptor without a word to the server. Later calls find the socket broken.
  void Abandon() { descriptor_ = server::Descriptor(); }

 private:
  void Connect(const sockaddr* address, socklen_t size, Deadline deadline);
  void Await(short event, Deadline deadline);

  server::Descriptor descriptor_;
};

}  // namespace ecsm::pkcs11
