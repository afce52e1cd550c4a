// Parses, prints and resolves listen addresses.
#include "support/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

std::optional<SocketAddress> EndOf(int fd, int (*ask)(int, sockaddr*, socklen_t*)) {
  SocketAddress end;
  if (ask(fd, reinterpret_cast<sockaddr*>(&end.storage), &end.size) != 0) return std::nullopt;
  const auto six = reinterpret_cast<const sockaddr_in6&>(end.storage);
  if (end.family() != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) return end;
  sockaddr_in four{};
  four.sin_family = AF_INET;
  four.sin_port = six.sin6_port;
  std::memcpy(&four.sin_addr, &six.sin6_addr.s6_addr[12], sizeof four.sin_addr);
  std::memcpy(&end.storage, &four, sizeof four);
  end.size = sizeof four;
  return end;
}

absl::StatusOr<Address> ParseSocketPath(std::string_view path) {
  if (path.starts_with("///")) path.remove_prefix(2);  // gRPC's clients write unix:///PATH.
  if (path.empty()) return absl::InvalidArgumentError("needs a path after unix:");
  if (path.size() > kMaxSocketPath) {
    return absl::InvalidArgumentError(absl::StrCat("has a path of ", path.size(),
                                                   " bytes, and a Unix socket's may have only ",
                                                   kMaxSocketPath));
  }
  return Address{"", 0, std::string(path)};
}

}  // namespace

std::optional<SocketAddress> SocketAddress::OfOurEnd(int fd) { return EndOf(fd, getsockname); }
std::optional<SocketAddress> SocketAddress::OfOtherEnd(int fd) { return EndOf(fd, getpeername); }

std::string_view SocketAddress::ip() const {
  const char* bytes = reinterpret_cast<const char*>(&storage);
  if (family() == AF_INET) return {bytes + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  if (family() == AF_INET6) return {bytes + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)};
  return {};
}

static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));

int SocketAddress::port() const {
  return ip().empty() ? 0 : ntohs(reinterpret_cast<const sockaddr_in&>(storage).sin_port);
}

void SocketAddress::set_port(int port) {
  if (!ip().empty()) reinterpret_cast<sockaddr_in&>(storage).sin_port = htons(port);
}

bool SocketAddress::IsLoopback() const {
  if (family() == AF_INET) return ip()[0] == IN_LOOPBACKNET;
  if (family() != AF_INET6) return family() == AF_UNIX;
  return std::memcmp(ip().data(), &in6addr_loopback, sizeof(in6_addr)) == 0;
}

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  if (text.starts_with("unix:")) return ParseSocketPath(text.substr(5));
  absl::Status malformed = absl::InvalidArgumentError(
      "must be HOST:PORT with a port up to 65535, such as 127.0.0.1:50051 or [::1]:50051, or "
      "unix:PATH");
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
  if (is_unix()) return "unix:" + path;
  return host.find(':') == std::string::npos ? absl::StrCat(host, ":", port)
                                             : absl::StrCat("[", host, "]:", port);
}

absl::StatusOr<std::vector<SocketAddress>> Address::Resolve() const {
  if (is_unix()) {
    if (path.size() > kMaxSocketPath) return absl::InvalidArgumentError("the path is too long");
    SocketAddress only{.size = sizeof(sockaddr_un)};
    only.storage.ss_family = AF_UNIX;
    path.copy(reinterpret_cast<sockaddr_un&>(only.storage).sun_path, kMaxSocketPath);
    return std::vector{only};
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return absl::UnavailableError(gai_strerror(error));
  }
  std::vector<SocketAddress> all;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    SocketAddress next{.size = one->ai_addrlen};
    std::memcpy(&next.storage, one->ai_addr, one->ai_addrlen);
    if (std::ranges::find(all, next.ip(), &SocketAddress::ip) == all.end()) all.push_back(next);
  }
  freeaddrinfo(found);
  return all;
}

bool Address::IsLoopback() const {
  const absl::StatusOr<std::vector<SocketAddress>> all = Resolve();
  return all.ok() && std::ranges::all_of(*all, &SocketAddress::IsLoopback);
}

}  // namespace ecsm::server
