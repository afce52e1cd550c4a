#include "support/connection_table.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/descriptor.h"

namespace ecsm::server {
namespace {

constexpr size_t kSampleForClosed = 64;
constexpr size_t kSampleForQuietest = 16;

// Zero unless `fd` is a socket.
uint64_t CookieOf(int fd) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  return getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

uint32_t QuietMilliseconds(int fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return 0;
  return std::min(info.tcpi_last_data_recv, info.tcpi_last_data_sent);
}

// The number may pass to another file at any moment, but a copy of the descriptor cannot.
bool ShutDownIfStill(int fd, uint64_t cookie) {
  Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) return false;
  if (CookieOf(copy.get()) == cookie) {
    shutdown(copy.get(), SHUT_RDWR);
    return true;
  }
  // Closing any descriptor of a file drops the process's locks on it, such as SQLite's. The caller
  // has only just seen the cookie, so this leak needs a close and an open within a microsecond.
  struct stat file{};
  if (fstat(copy.get(), &file) == 0 && S_ISREG(file.st_mode)) copy.Release();
  return false;
}

}  // namespace

void ConnectionTable::Add(int fd, const std::string& source) {
  Forget(fd);
  const uint64_t cookie = CookieOf(fd);
  if (cookie == 0) return;
  const Sources::iterator held = sources_.try_emplace(source).first;
  std::list<int>& fds = held->second;
  by_count_.erase({fds.size(), source});
  index_of_[fd] = entries_.size();
  entries_.push_back({fd, cookie, held, fds.insert(fds.end(), fd)});
  by_count_.emplace(fds.size(), source);
}

void ConnectionTable::Forget(int fd) {
  const auto found = index_of_.find(fd);
  if (found == index_of_.end()) return;
  const size_t index = found->second;
  const Entry gone = std::exchange(entries_[index], entries_.back());
  index_of_[entries_[index].fd] = index;
  index_of_.erase(fd);
  entries_.pop_back();

  auto& [source, fds] = *gone.source;
  by_count_.erase({fds.size(), source});
  fds.erase(gone.place);
  if (fds.empty()) {
    sources_.erase(gone.source);
  } else {
    by_count_.emplace(fds.size(), source);
  }
}

void ConnectionTable::ForgetClosed(size_t first, size_t step) {
  std::vector<int> closed;
  for (size_t i = first; i < entries_.size(); i += step) {
    if (CookieOf(entries_[i].fd) != entries_[i].cookie) closed.push_back(entries_[i].fd);
  }
  for (const int fd : closed) Forget(fd);
}

size_t ConnectionTable::CountOpen() {
  ForgetClosed(0, 1);
  return size();
}

void ConnectionTable::ForgetSomeClosed() {
  const size_t step = 1 + size() / kSampleForClosed;
  ForgetClosed(samples_taken_++ % step, step);
}

bool ConnectionTable::ShutDownOne(const std::string& newcomer) {
  if (by_count_.empty()) return false;
  const auto& [most, heaviest] = *by_count_.rbegin();
  const auto own = sources_.find(newcomer);
  const bool own_is_heaviest = own != sources_.end() && own->second.size() + 1 >= most;
  std::list<int>& fds = own_is_heaviest ? own->second : sources_.at(heaviest);

  int chosen = fds.front();
  uint32_t longest = 0;
  for (size_t left = std::min(fds.size(), kSampleForQuietest); left > 0; --left) {
    const uint32_t quiet = QuietMilliseconds(fds.front());
    if (quiet > longest) {
      longest = quiet;
      chosen = fds.front();
    }
    fds.splice(fds.end(), fds, fds.begin());
  }
  const uint64_t cookie = entries_[index_of_.at(chosen)].cookie;
  const bool shut = CookieOf(chosen) == cookie && ShutDownIfStill(chosen, cookie);
  if (shut || CookieOf(chosen) != cookie) Forget(chosen);
  return shut;
}

}  // namespace ecsm::server
