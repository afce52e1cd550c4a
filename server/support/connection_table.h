// The connections that a listener has handed on, kept so that it can make room among them.
//
// Their owners close them without a word, and the numbers are then used again for anything. So an
// entry holds the socket's cookie, which never recurs, and counts only while its number shows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace ecsm::server {

// Not thread-safe. Every method but CountOpen makes a bounded number of system calls.
class ConnectionTable {
 public:
  void Add(int fd, const std::string& source);

  // Includes closed connections that have not been noticed yet.
  size_t size() const { return entries_.size(); }
  size_t CountOpen();

  // Forgets a connection that had this number, which the kernel has just given out again.
  void Forget(int fd);
  // Forgets the closed ones among a sample spread over the table.
  void ForgetSomeClosed();

  // Shuts down a connection of the source that holds most, counting one more for `newcomer`: the
  // quietest of those that were looked at longest ago. A Unix socket does not tell how quiet it
  // is, so there the oldest goes. False if none was shut down, as when one turned out to be closed.
  bool ShutDownOne(const std::string& newcomer);

 private:
  using Sources = std::map<std::string, std::list<int>>;
  struct Entry {
    int fd;
    uint64_t cookie;
    Sources::iterator source;
    std::list<int>::iterator place;
  };

  void ForgetClosed(size_t first, size_t step);

  std::vector<Entry> entries_;
  std::unordered_map<int, size_t> index_of_;  // By descriptor.
  Sources sources_;
  std::set<std::pair<size_t, std::string>> by_count_;
  size_t samples_taken_ = 0;
};

}  // namespace ecsm::server
