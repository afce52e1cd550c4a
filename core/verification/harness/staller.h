// Stops the threads of this process at random moments, for as long as it lives.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <string>
#include <thread>

namespace ecsm::test {

class Staller {
 public:
  // Returns once some thread has stalled.
  Staller() {
    for (const int before = stalls_.load(std::memory_order_relaxed);
         stalls_.load(std::memory_order_relaxed) == before;) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

 private:
  static void Stall(int /*signal*/) {
    const timespec pause = {0, 100'000};
    nanosleep(&pause, nullptr);
    stalls_.fetch_add(1, std::memory_order_relaxed);  // Ordering would hide races.
  }

  static void Run(const std::stop_token& stop) {
    std::signal(SIGUSR1, Stall);
    for (std::minstd_rand random(1); !stop.stop_requested();) {
      for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        const int thread = std::stoi(task.path().filename());
        if (thread == syscall(SYS_gettid) || random() % 2 == 0) continue;
        syscall(SYS_tgkill, getpid(), thread, SIGUSR1);
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  static inline std::atomic<int> stalls_ = 0;
  std::jthread thread_{Run};
};

}  // namespace ecsm::test
