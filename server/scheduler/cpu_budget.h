// How much processor this process may use, and has used.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

namespace ecsm::server {

struct CpuBudget {
  int cpus = 1;                 // In the affinity mask.
  std::optional<double> quota;  // In CPUs: the least of the process's cgroup and its ancestors.

  static CpuBudget OfThisProcess();

  // The lesser of the two, with the quota rounded up.
  int Workers() const;
  // How long a waiting thread may spin: not at all unless every worker has a whole CPU of its own,
  // since spinning would use up the time of the thread that it waits for.
  std::chrono::microseconds Spin(int workers) const;
};

// The processor time that the calling thread has had.
std::chrono::nanoseconds ThreadCpuTime();

// Reads cgroup v1 or v2, through `root`/proc/self.
std::optional<double> ReadCgroupQuota(const std::filesystem::path& root);

}  // namespace ecsm::server
