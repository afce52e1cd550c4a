// Every threaded method, with threads that begin late and stop at random moments. It is meant for
// ThreadSanitizer, and checks the answers in any build.
#include <gtest/gtest.h>

#include <list>
#include <random>
#include <thread>

#include "ecsm/self_test.h"
#include "harness/seams.h"
#include "harness/staller.h"
#include "harness/unit_test.h"

namespace ecsm::test {
namespace {

using std::chrono::microseconds;

// Looks for an offer at random times.
class TardyHelper : public Helper {
 public:
  explicit TardyHelper(size_t seed)
      : thread_([this, seed](const std::stop_token& stop) {
          for (std::minstd_rand random(seed); !stop.stop_requested(); RunOffer()) {
            std::this_thread::sleep_for(microseconds(random() % 400));
          }
        }) {}

 private:
  void Wake() override {}

  std::jthread thread_;
};

using Stalls = UnitTest;

TEST_P(Stalls, ChangeNoAnswer) {
  std::list<TardyHelper> tardy;
  std::vector<Helper*> helpers;
  while (helpers.size() < kMaxThreads - 1) {
    helpers.push_back(&tardy.emplace_back(helpers.size() + 1));
  }
  const Staller staller;

  // The self-test knows the answers. Its teams are exchanged for real ones of every size.
  int round = 0;
  int helped = 0;
  const auto on_real_threads = [&](const Kernel& kernel, std::span<Product> products, Team&) {
    const Method& method = kernel.method;
    const int size = std::min(method.min_threads + round / 2, method.max_threads);
    Team team(std::span<Helper*>(helpers.data(), size - 1),
              {.wait_for_helpers = round % 2 == 0, .spin = microseconds(5)});
    kernel.multiply(products, team);
    helped += team.threads_used() - 1;
  };
  const ScopedSeams seams({.kernel = on_real_threads});
  const Engine engine = EngineOn(unit());
  for (; round < 2 * (kMaxThreads - 1); ++round) {
    EXPECT_EQ(SelfTest(engine, unit().curve).value_or(""), "") << "round " << round;
  }
  EXPECT_GT(helped, 0);
}

std::vector<NamedUnit> ThreadedUnits() {
  std::vector<NamedUnit> units = FastUnits();
  std::erase_if(units, [](const NamedUnit& named) {
    return std::ranges::all_of(named.unit->kernels,
                               [](const Kernel& k) { return k.method.max_threads == 1; });
  });
  return units;
}

ECSM_ON_UNITS(Stalls, ThreadedUnits());

}  // namespace
}  // namespace ecsm::test
