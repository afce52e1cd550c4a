#include "support/appender.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>
#include <utility>

#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {

Appender::~Appender() {
  // Joining would wait for ever. The write refers to nothing of this object.
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    std::ignore = thread_.release();
  }
}

absl::Status Appender::Append(absl::FunctionRef<std::string()> take,
                              std::chrono::seconds patience) {
  ECSM_RETURN_IF_ERROR(WriteUnwritten(patience));
  unwritten_ = take();
  return WriteUnwritten(patience);
}

absl::Status Appender::WriteUnwritten(std::chrono::seconds patience) {
  if (!unwritten_.empty()) {
    const auto task = std::make_shared<std::packaged_task<Outcome()>>(
        [file = file_, text = std::exchange(unwritten_, {})] { return Write(file, text); });
    writing_ = task->get_future();
    began_ = std::chrono::steady_clock::now();
    std::ignore = thread_->Post([task] { (*task)(); });  // There is room: the last one has run.
  }
  if (!writing_.valid()) return absl::OkStatus();
  if (writing_.wait_until(began_ + patience) != std::future_status::ready) {
    return absl::DeadlineExceededError("a write is blocked");
  }
  Outcome outcome = writing_.get();
  unwritten_ = std::move(outcome.unwritten);
  return outcome.status;
}

Appender::Outcome Appender::Write(const std::filesystem::path& file, std::string_view text) {
  const int descriptor = file.empty()
                             ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  const int error = descriptor >= 0 && WriteAll(descriptor, text) ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  return {absl::ErrnoToStatus(error, file.empty() ? "standard error" : file.string()),
          std::string(text)};
}

}  // namespace ecsm::server
