#include "support/acceptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr int kBacklog = 65535;  // The kernel lowers it to net.core.somaxconn.
constexpr int kPauseWithoutDescriptorsMs = 10;
constexpr int kTriesForFreePort = 8;

absl::Status SocketFailure(int error) {
  return {error == EADDRINUSE ? absl::StatusCode::kAlreadyExists : absl::StatusCode::kUnavailable,
          std::generic_category().message(error)};
}

Descriptor NewSocket(const SocketAddress& address) {
  return Descriptor(socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void SetOption(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

absl::StatusOr<Descriptor> ListenOn(const SocketAddress& address, bool only_ipv6) {
  Descriptor listener = NewSocket(address);
  if (!listener) return SocketFailure(errno);
  const int fd = listener.get();
  if (address.family() == AF_INET6) SetOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, only_ipv6 ? 1 : 0);
  if (address.family() != AF_UNIX) {
    SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  }
  if (bind(fd, address.get(), address.size) != 0 || listen(fd, kBacklog) != 0) {
    return SocketFailure(errno);
  }
  return listener;
}

// A name may have addresses that this host lacks, but none of them may be another server's.
absl::StatusOr<std::vector<Descriptor>> ListenOnAll(std::vector<SocketAddress> addresses,
                                                    int& port) {
  std::vector<Descriptor> listeners;
  absl::Status failure;
  for (SocketAddress& address : addresses) {
    address.set_port(port);
    absl::StatusOr<Descriptor> listener = ListenOn(address, addresses.size() > 1);
    if (absl::IsAlreadyExists(listener.status())) return listener.status();
    failure.Update(listener.status());
    if (!listener.ok()) continue;
    port = SocketAddress::OfOurEnd(listener->get()).value_or(address).port();
    listeners.push_back(*std::move(listener));
  }
  if (listeners.empty()) return failure;
  return listeners;
}

absl::Status RemoveStaleSocket(const std::string& path, const SocketAddress& address) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode)) return absl::UnavailableError("a file that is no socket is there");
  const Descriptor probe = NewSocket(address);
  if (connect(probe.get(), address.get(), address.size) == 0 || errno == EAGAIN) {
    return SocketFailure(EADDRINUSE);
  }
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) return SocketFailure(errno);
  return absl::OkStatus();
}

std::optional<ino_t> InodeOf(const std::string& path) {
  struct stat file{};
  return lstat(path.c_str(), &file) == 0 ? std::optional(file.st_ino) : std::nullopt;
}

// One host commonly has a whole IPv6 /64.
std::string SourceOf(const Peer& peer, const SocketAddress& other_end) {
  return peer.user ? absl::StrCat("user ", *peer.user)
                   : absl::StrCat("ip ", Absl(other_end.ip().substr(0, 8)));
}

}  // namespace

Acceptor::Acceptor(Options options)
    : options_(std::move(options)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      spare_(eventfd(0, EFD_CLOEXEC)) {
  if (options_.identify_users) users_.emplace();
}

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Bind(Options options) {
  std::unique_ptr<Acceptor> acceptor(new Acceptor(std::move(options)));
  const absl::Status status = !acceptor->stop_                ? SocketFailure(EMFILE)
                              : acceptor->address().is_unix() ? acceptor->ListenOnPath()
                                                              : acceptor->ListenOnPort();
  if (status.ok()) return acceptor;
  return absl::UnavailableError(
      absl::StrCat("cannot listen on ", acceptor->address().ToString(), ": ", status.message()));
}

absl::Status Acceptor::ListenOnPath() {
  const std::string& path = address().path;
  ECSM_ASSIGN_OR_RETURN(const std::vector<SocketAddress> only, address().Resolve());
  ECSM_RETURN_IF_ERROR(RemoveStaleSocket(path, only.front()));
  ECSM_ASSIGN_OR_RETURN(Descriptor listener, ListenOn(only.front(), false));
  listeners_.push_back(std::move(listener));
  socket_file_ = InodeOf(path);
  // The peer's user or the policy decides who is served, not the file's mode.
  return chmod(path.c_str(), 0666) == 0 ? absl::OkStatus() : SocketFailure(errno);
}

absl::Status Acceptor::ListenOnPort() {
  ECSM_ASSIGN_OR_RETURN(std::vector<SocketAddress> addresses, address().Resolve());
  if (options_.any_ipv4_takes_ipv6 && address().host == "0.0.0.0") {
    addresses.emplace_back(SocketAddress{.size = sizeof(sockaddr_in6)}).storage.ss_family =
        AF_INET6;
  }
  for (int tries = 1;; ++tries) {
    int port = address().port;
    absl::StatusOr<std::vector<Descriptor>> listeners = ListenOnAll(addresses, port);
    if (listeners.ok()) {
      listeners_ = *std::move(listeners);
      options_.address.port = port;
      return absl::OkStatus();
    }
    // The port that the kernel picked for the first address may be taken on another.
    if (address().port != 0 || tries == kTriesForFreePort) return listeners.status();
  }
}

void Acceptor::Start(Receiver receiver) {
  thread_ = std::thread([this, receiver = std::move(receiver)] { Run(receiver); });
}

void Acceptor::Stop() {
  if (thread_.joinable()) {
    eventfd_write(stop_.get(), 1);
    thread_.join();
  }
  if (socket_file_ && InodeOf(address().path) == socket_file_) unlink(address().path.c_str());
  socket_file_.reset();
  listeners_.clear();
}

size_t Acceptor::open_connections() const {
  const Lock lock(mu_);
  return table_.CountOpen();
}

void Acceptor::Run(const Receiver& receiver) {
  std::vector<pollfd> watched = {{stop_.get(), POLLIN, 0}};
  for (const Descriptor& listener : listeners_) watched.push_back({listener.get(), POLLIN, 0});
  while (true) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched.front().revents != 0) return;
    for (const pollfd& one : watched) {
      if (one.revents != 0) Accept(one.fd, receiver);
    }
  }
}

void Acceptor::Accept(int listener, const Receiver& receiver) {
  Descriptor connection(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      WaitForDescriptors();
    }
    return;
  }
  const int fd = connection.get();
  const std::optional<SocketAddress> other_end = SocketAddress::OfOtherEnd(fd);
  if (!other_end) return;  // It has been reset already.
  const Peer peer{PeerAddress(fd, *other_end), users_ ? users_->Find(fd) : std::nullopt};
  const std::string source = SourceOf(peer, *other_end);
  {
    const Lock lock(mu_);
    table_.Forget(fd);
    if (table_.size() >= options_.max_connections) table_.ForgetSomeClosed();
    if (table_.size() >= options_.max_connections) MakeRoom(source);
    table_.Add(fd, source);
  }
  receiver(connection.Release(), peer);
}

// The owner of the connection that is shut down closes it, and the newcomer takes its number.
void Acceptor::WaitForDescriptors() {
  {
    const Lock lock(mu_);
    table_.ForgetSomeClosed();
    MakeRoom("");
  }
  pollfd stop = {stop_.get(), POLLIN, 0};
  poll(&stop, 1, kPauseWithoutDescriptorsMs);
}

void Acceptor::MakeRoom(const std::string& newcomer) {
  spare_ = Descriptor();
  if (table_.ShutDownOne(newcomer)) ++turned_away_;
  spare_ = Descriptor(eventfd(0, EFD_CLOEXEC));
}

size_t RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised = {limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace ecsm::server
