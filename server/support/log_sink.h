// The server's log on standard error. Lines are dropped while that is blocked, so that the threads
// which follow the store and the policy, or stop the server, go on.
#pragma once

#include <spdlog/sinks/base_sink.h>

#include <mutex>
#include <string>

#include "support/appender.h"

namespace ecsm::server {

class LogSink final : public spdlog::sinks::base_sink<std::mutex> {
 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    standard_error_.Append([&line] { return std::string(line.data(), line.size()); }).IgnoreError();
  }
  void flush_() override {}

  Appender standard_error_{""};
};

}  // namespace ecsm::server
