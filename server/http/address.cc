// Parses and prints listen addresses.
#include "http/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace ecsm::server {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  absl::Status malformed = absl::InvalidArgumentError(
      "must be HOST:PORT with a port up to 65535, such as 127.0.0.1:50051 or [::1]:50051");
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return malformed;
  const std::string_view digits = text.substr(colon + 1);
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc() || end != digits.data() + digits.size()) return malformed;

  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string_view::npos) {
    return malformed;
  }
  return Address{std::string(host.empty() ? "0.0.0.0" : host), port};
}

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? absl::StrCat(host, ":", port)
                                             : absl::StrCat("[", host, "]:", port);
}

bool Address::IsLoopback() const {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool loopback = true;
  for (const addrinfo* one = found; one != nullptr && loopback; one = one->ai_next) {
    if (one->ai_family == AF_INET) {
      const in_addr ip = reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr;
      loopback = ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
    } else {
      const in6_addr ip = reinterpret_cast<const sockaddr_in6*>(one->ai_addr)->sin6_addr;
      loopback = IN6_IS_ADDR_LOOPBACK(&ip);
    }
  }
  freeaddrinfo(found);
  return loopback;
}

absl::Status Address::CheckBindable() const {
  const auto failure = [this](const std::string& cause) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", ToString(), ": ", cause));
  };
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return failure(gai_strerror(error));
  }
  // A name may have addresses that this host lacks, but none of them may be another server's.
  bool bound = false;
  int error = 0;
  for (const addrinfo* one = found; one != nullptr && error != EADDRINUSE; one = one->ai_next) {
    const int fd = socket(one->ai_family, one->ai_socktype | SOCK_CLOEXEC, one->ai_protocol);
    const int on = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, one->ai_addr, one->ai_addrlen) == 0) {
      bound = true;
    } else {
      error = errno;
    }
    if (fd >= 0) close(fd);
  }
  freeaddrinfo(found);
  if (bound && error != EADDRINUSE) return absl::OkStatus();
  return failure(std::generic_category().message(error));
}

}  // namespace ecsm::server
