// Reads the affinity mask and the cgroup quota.
#include "scheduler/cpu_budget.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace ecsm::server {
namespace {

namespace fs = std::filesystem;
using Fields = std::vector<std::string>;

std::vector<Fields> ReadTable(const fs::path& file, char separator, int max_splits) {
  std::vector<Fields> rows;
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    rows.push_back(absl::StrSplit(line, absl::MaxSplits(separator, max_splits)));
  }
  return rows;
}

bool ListsCpu(const std::string& controllers) {
  const Fields names = absl::StrSplit(controllers, ',');
  return std::ranges::find(names, "cpu") != names.end();
}

// No limit reads "max" in v2 and -1 in v1.
std::optional<double> QuotaOf(const fs::path& cgroup, bool v2) {
  double quota = 0;
  double period = 0;
  if (v2) {
    std::ifstream(cgroup / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> ReadCgroupQuota(const fs::path& root) {
  std::optional<double> least;
  // A mount is "id parent device root mount-point ... - type source options".
  for (const Fields& mount : ReadTable(root / "proc/self/mountinfo", ' ', 32)) {
    if (mount.size() < 10) continue;
    const std::string& type = mount[mount.size() - 3];
    const bool v2 = type == "cgroup2";
    if (!v2 && !(type == "cgroup" && ListsCpu(mount.back()))) continue;
    // A membership is "id:controllers:path".
    for (const Fields& member : ReadTable(root / "proc/self/cgroup", ':', 2)) {
      if (member.size() != 3 || !(v2 ? member[1].empty() : ListsCpu(member[1]))) continue;
      fs::path cgroup = root / fs::path(mount[4]).relative_path();
      for (const fs::path& step : "." / fs::path(member[2]).lexically_relative(mount[3])) {
        if (step == "..") break;
        cgroup /= step;
        const std::optional<double> quota = QuotaOf(cgroup, v2);
        if (quota && (!least || *quota < *least)) least = quota;
      }
    }
  }
  return least;
}

CpuBudget CpuBudget::OfThisProcess() {
  std::vector<cpu_set_t> mask(8);  // Room for the 8,192 CPUs that Linux supports.
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  sched_getaffinity(0, bytes, mask.data());
  return {std::max(CPU_COUNT_S(bytes, mask.data()), 1), ReadCgroupQuota("/")};
}

int CpuBudget::Workers() const {
  return static_cast<int>(std::min<double>(cpus, std::ceil(quota.value_or(cpus))));
}

std::chrono::microseconds CpuBudget::Spin(int workers) const {
  const bool roomy = workers > 1 && workers <= std::min<double>(cpus, quota.value_or(cpus));
  return std::chrono::microseconds(roomy ? 200 : 0);
}

std::chrono::nanoseconds ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace ecsm::server
