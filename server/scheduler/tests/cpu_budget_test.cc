// Cgroup quotas, read from made-up /proc and /sys trees.
#include "scheduler/cpu_budget.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace ecsm::server {
namespace {

class Cgroups : public testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& line) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path, std::ios::app) << line << '\n';
  }
  void MountV2(const std::string& member) {
    Write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw");
    Write("proc/self/cgroup", "0::" + member);
  }

  const std::filesystem::path root_ = testing::TempDir() + "cgroups-" + std::to_string(getpid());
};

TEST_F(Cgroups, V2InAContainer) {
  MountV2("/");
  Write("sys/fs/cgroup/cpu.max", "150000 100000");
  EXPECT_EQ(ReadCgroupQuota(root_), 1.5);
}

TEST_F(Cgroups, V2TakesTheLeastOfTheAncestors) {
  MountV2("/pods/pod/server");
  Write("sys/fs/cgroup/pods/cpu.max", "800000 100000");
  Write("sys/fs/cgroup/pods/pod/cpu.max", "200000 100000");
  Write("sys/fs/cgroup/pods/pod/server/cpu.max", "max 100000");
  EXPECT_EQ(ReadCgroupQuota(root_), 2.0);
}

TEST_F(Cgroups, V1MountedAtTheContainersOwnGroup) {
  Write("proc/self/mountinfo",
        "1 0 0:1 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset");
  Write("proc/self/mountinfo",
        "2 0 0:2 /docker/a /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct");
  Write("proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a");
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000");
  Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000");
  EXPECT_EQ(ReadCgroupQuota(root_), 0.5);
}

TEST_F(Cgroups, NoLimitIsNoQuota) {
  EXPECT_EQ(ReadCgroupQuota(root_), std::nullopt);
  Write("proc/self/mountinfo", "2 0 0:2 / /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu");
  Write("proc/self/cgroup", "4:cpu:/");
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(ReadCgroupQuota(root_), std::nullopt);
}

TEST(CpuBudget, WorkersAreTheLesserOfAffinityAndQuota) {
  EXPECT_EQ((CpuBudget{16, std::nullopt}.Workers()), 16);
  EXPECT_EQ((CpuBudget{16, 2.5}.Workers()), 3);
  EXPECT_EQ((CpuBudget{16, 0.1}.Workers()), 1);
  EXPECT_EQ((CpuBudget{2, 8.0}.Workers()), 2);
}

TEST(CpuBudget, NobodySpinsUnlessEveryWorkerHasAWholeCpu) {
  EXPECT_GT((CpuBudget{16, 4.0}.Spin(4).count()), 0);
  EXPECT_EQ((CpuBudget{16, 1.5}.Spin(2).count()), 0);
  EXPECT_EQ((CpuBudget{2, std::nullopt}.Spin(4).count()), 0);
  EXPECT_EQ((CpuBudget{1, std::nullopt}.Spin(1).count()), 0);
}

}  // namespace
}  // namespace ecsm::server
