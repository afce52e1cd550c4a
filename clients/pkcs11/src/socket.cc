#include "socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>

#include <system_error>

#include "support/openssl.h"

namespace ecsm::pkcs11 {
namespace {

[[noreturn]] void ThrowBroken(int error) {
  throw NoAnswer(NoAnswer::Kind::kBroken, std::generic_category().message(error));
}

}  // namespace

Socket::Socket(const Url& url, Deadline deadline) {
  if (!url.socket_path.empty()) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    url.socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
    Connect(reinterpret_cast<const sockaddr*>(&address), sizeof address, deadline);
    return;
  }
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(url.host.c_str(), url.port.c_str(), &wanted, &first)) {
    // A resolver that is silent takes its own time, so one call asks it only once.
    throw NoAnswer(NoAnswer::Kind::kLasting, gai_strerror(error));
  }
  const server::Owned<addrinfo, freeaddrinfo> addresses(first);
  int left = 0;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) ++left;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next, --left) {
    try {
      const Deadline now = Clock::now();
      Connect(each->ai_addr, each->ai_addrlen, now + (deadline - now) / left);
      break;
    } catch (const NoAnswer&) {
      if (left == 1) throw;
    }
  }
  const int on = 1;
  setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Socket::Connect(const sockaddr* address, socklen_t size, Deadline deadline) {
  descriptor_ =
      server::Descriptor(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!descriptor_) ThrowBroken(errno);
  if (connect(descriptor_.get(), address, size) == 0) return;
  if (errno != EINPROGRESS) ThrowBroken(errno);
  Await(POLLOUT, deadline);
  int error = 0;
  socklen_t error_size = sizeof error;
  getsockopt(descriptor_.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) ThrowBroken(error);
}

void Socket::Await(short event, Deadline deadline) {
  if (!descriptor_) ThrowBroken(EBADF);
  pollfd watched{.fd = descriptor_.get(), .events = event, .revents = 0};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) throw NoAnswer(NoAnswer::Kind::kLate, "no answer in time");
    const int ready = poll(&watched, 1, static_cast<int>(left.count()));
    if (ready > 0) return;
    if (ready < 0 && errno != EINTR) ThrowBroken(errno);
  }
}

void Socket::Send(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EAGAIN) {
      Await(POLLOUT, deadline);
    } else {
      ThrowBroken(errno);
    }
  }
}

size_t Socket::Receive(std::span<char> buffer, Deadline deadline) {
  while (true) {
    Await(POLLIN, deadline);
    const ssize_t size = recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) return size;
    if (size == 0) {
      throw NoAnswer(NoAnswer::Kind::kBroken,
                     "the server closed the connection, as it does when it stops, or when the "
                     "port or its TLS is not what the settings say");
    }
    if (errno != EAGAIN) ThrowBroken(errno);
  }
}

}  // namespace ecsm::pkcs11
