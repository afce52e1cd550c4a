#include "support/file_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "support/descriptor.h"

namespace ecsm::server {

bool FileWatch::MayHaveChanged(Clock::time_point now) {
  if (const std::optional<Stamp> stamp = ReadStamp(); !stamp || stamp != stamp_) {
    stamp_ = stamp;
    stamp_first_seen_ = now;
  } else if (last_read_ - stamp_first_seen_ >= kUnsettled && now - last_read_ < kLongestUnread) {
    return false;
  }
  last_read_ = now;
  return true;
}

// It opens the file, since NFS would answer a bare stat from its cache. Unlike the time of
// modification, that of the last change cannot be set back.
std::optional<FileWatch::Stamp> FileWatch::ReadStamp() const {
  const Descriptor opened(open(file_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat file{};
  if (!opened || fstat(opened.get(), &file) != 0) return std::nullopt;
  return Stamp{file.st_dev, file.st_ino, static_cast<uint64_t>(file.st_size),
               static_cast<uint64_t>(file.st_ctim.tv_sec),
               static_cast<uint64_t>(file.st_ctim.tv_nsec)};
}

}  // namespace ecsm::server
