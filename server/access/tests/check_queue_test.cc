// What a stranger's tokens can take from other callers.
#include "access/check_queue.h"

#include <atomic>
#include <ctime>
#include <latch>

#include "support/testing.h"

namespace ecsm::server {
namespace {

using std::chrono::steady_clock;

struct PlannedCheck final : CheckQueue::Check {
  bool IsReady(steady_clock::time_point /*now*/) const override { return *is_ready; }
  std::optional<absl::Status> Run() override { return run(); }
  void Finish(const absl::Status& outcome) override { finish(outcome); }

  const std::atomic<bool>* is_ready = nullptr;
  std::function<std::optional<absl::Status>()> run;
  std::function<void(const absl::Status&)> finish;
};

class TokenChecks : public testing::Test {
 protected:
  void Add(const std::string& peer, std::latch& finished,
           std::function<std::optional<absl::Status>()> run) {
    auto check = std::make_unique<PlannedCheck>();
    check->is_ready = &is_ready_;
    check->run = std::move(run);
    check->finish = [this, &finished](const absl::Status& outcome) {
      if (absl::IsResourceExhausted(outcome)) ++turned_away_;
      finished.count_down();
    };
    queue_->Add(peer, std::move(check));
  }

  void Finish(const std::latch& finished) {
    is_ready_ = true;
    finished.wait();
    queue_.reset();
  }

  std::atomic<bool> is_ready_ = false;
  std::atomic<size_t> turned_away_ = 0;
  std::optional<CheckQueue> queue_{std::in_place};
};

TEST_F(TokenChecks, OfAnAddressThatFillsTheQueueMakeWayForOthers) {
  constexpr size_t kFlood = CheckQueue::kMaxWaiting + 100;
  std::latch finished(kFlood + 2);
  std::string order;
  const auto noting = [&order](char who) {
    return [&order, who] {
      order += who;
      return absl::OkStatus();
    };
  };
  for (size_t port = 0; port < kFlood; ++port) {
    Add("ipv4:192.0.2.1:" + std::to_string(port), finished, noting('a'));
  }
  for (int i = 0; i < 2; ++i) Add("ipv4:192.0.2.2:1", finished, noting('b'));
  EXPECT_EQ(turned_away_, 102U);
  Finish(finished);
  EXPECT_EQ(order, "abab" + std::string(CheckQueue::kMaxWaiting - 4, 'a'));
}

// A busy machine can only make this take longer.
TEST_F(TokenChecks, ThatFailAreFollowedByARest) {
  std::latch finished(6);
  for (int i = 0; i < 6; ++i) {
    Add("unix:", finished, [] {
      for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 100; std::clock() < end;) {
      }
      return absl::UnauthenticatedError("");
    });
  }
  const steady_clock::time_point start = steady_clock::now();
  Finish(finished);
  EXPECT_GT(steady_clock::now() - start, std::chrono::milliseconds(400));
}

}  // namespace
}  // namespace ecsm::server
