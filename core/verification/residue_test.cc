// Whether the wiping covers all the stack that secrets touched. Each step runs twice, from the same
// state, with different secrets and the same declassified values; the dead stack must end up equal.
#include <gtest/gtest.h>
#include <openssl/rand.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <list>
#include <thread>

#include "harness/planted.h"
#include "harness/unit_test.h"
#include "harness/workload.h"

namespace ecsm::test {
namespace {

constexpr size_t kStackWords = 64 * 1024;
using Stack = std::array<uint64_t, kStackWords>;

struct Stacks {
  Stack parsing, deriving, running;
  std::array<Stack, Workload::kPartSteps> in_parts;
  std::array<Stack, kMaxThreads - 1> helping;
};

// Clears the stack below this frame, calls work(), and folds what is left there into `residue`.
template <typename Work>
__attribute__((noinline)) void Capture(Stack& residue, const Work& work) {
  constexpr size_t kOwnFrameWords = 8;
  volatile uint64_t* const top = []() __attribute__((noinline)) {
    return static_cast<uint64_t*>(__builtin_frame_address(0));
  }() - kOwnFrameWords;
  for (size_t i = 0; i < kStackWords; ++i) *(top - i) = 0;
  [&]() __attribute__((noinline)) { work(); }();
  for (size_t i = 0; i < kStackWords; ++i) residue[i] += *(top - i);
}

class WatchedHelper : public Helper {
 public:
  explicit WatchedHelper(Stack& residue)
      : thread_([&](const std::stop_token& stop) {
          while (!stop.stop_requested()) {
            if (HasOffer()) Capture(residue, [&] { RunOffer(); });
            std::this_thread::sleep_for(std::chrono::microseconds(50));
          }
        }) {}

 private:
  void Wake() override {}

  std::jthread thread_;
};

void RunWatched(Workload& workload, const volatile uint64_t& seed, int threads, Stacks& stacks) {
  uint8_t byte = 0;
  RAND_priv_bytes(&byte, 1);  // OpenSSL reseeds after a fork.
  workload.Seed(seed);
  Capture(stacks.parsing, [&] { workload.ParseKeys(); });
  Capture(stacks.deriving, [&] { workload.DerivePublicKeys(); });
  Team alone(AbsentHelpers(threads - 1), {});
  Capture(stacks.running, [&] { workload.Run(alone); });
  for (int step = 0; step < Workload::kPartSteps; ++step) {
    Capture(stacks.in_parts[step], [&] { workload.SignInParts(step); });
  }
  if (threads == 1) return;

  // Again for the helpers' stacks. The caller's now holds readings of the clock.
  workload.Seed(seed);
  workload.ParseKeys();
  workload.DerivePublicKeys();
  std::list<WatchedHelper> watched;
  std::vector<Helper*> helpers(threads - 1);
  for (int i = 0; i < threads - 1; ++i) helpers[i] = &watched.emplace_back(stacks.helping[i]);
  Team team(helpers, {.wait_for_helpers = true, .spin = {}});
  workload.Run(team);
}

std::string Compare(const std::string& step, const Stack& a, const Stack& b) {
  std::vector<size_t> depths;
  for (size_t i = 0; i < kStackWords; ++i) {
    if (a[i] != b[i]) depths.push_back(8 * i);
  }
  if (depths.empty()) return "";
  return step + " leaves " + std::to_string(depths.size()) + " words, from " +
         std::to_string(depths.front()) + " to " + std::to_string(depths.back()) + " bytes down. ";
}

bool EndsWell(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

// Returns in a child, and after that one's end here, with the next seed. So both runs start from
// the same addresses, counters and saved registers, which the turns of a loop would not.
__attribute__((noinline)) void ReturnTwice(volatile uint64_t& seed) {
  const pid_t child = fork();
  if (child == 0) return;
  if (!EndsWell(child)) _exit(1);
  seed = seed + 1;
}

// Says what depends on the secrets, or nothing.
std::string Residue(const Subject& subject, Workload workload, const KernelSeam& kernel = {}) {
  Seams seams = workload.SamePublicValues();
  seams.kernel = kernel;
  const ScopedSeams scope(seams);

  auto* const stacks = static_cast<Stacks*>(
      mmap(nullptr, 3 * sizeof(Stacks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto [scratch, a, b] = std::tie(stacks[0], stacks[1], stacks[2]);
  const pid_t child = fork();
  if (child == 0) {
    // The seed stays in memory: in a register, it could be saved on the stack.
    static volatile uint64_t seed = 2;
    ReturnTwice(seed);
    RunWatched(workload, seed, subject.threads, scratch);
    (seed == 2 ? a : b) = scratch;
    scratch = {};
    _exit(workload.ok() ? 0 : 1);
  }
  EXPECT_TRUE(EndsWell(child));
  std::string found = Compare("Parsing", a.parsing, b.parsing) +
                      Compare("Deriving", a.deriving, b.deriving) +
                      Compare("Running", a.running, b.running);
  for (int step = 0; step < Workload::kPartSteps; ++step) {
    found += Compare("Step " + std::to_string(step) + " of signing in parts", a.in_parts[step],
                     b.in_parts[step]);
  }
  for (int i = 0; i < subject.threads - 1; ++i) {
    found += Compare("A helper", a.helping[i], b.helping[i]);
  }
  munmap(stacks, 3 * sizeof(Stacks));
  return found;
}

using Wiping = UnitTest;

TEST_P(Wiping, LeavesNothingOfASecretOnTheStack) {
  for (const Subject& subject : SecretSubjects(unit())) {
    EXPECT_EQ(Residue(subject, Workload(subject)), "") << subject.Name();
    // Alone, so that no later operation or check happens to overwrite what one has left.
    for (const size_t kind : {0, 1, 2}) {
      EXPECT_EQ(Residue(subject, Workload(subject, 1, kind)), "")
          << subject.Name() << ", alone, of kind " << kind;
    }
  }
}

ECSM_ON_UNITS(Wiping, ShippedUnits());

TEST(WipingCheck, CatchesOnePlantedWord) {
  const Subject subject = SecretSubjects(*ShippedUnits().front().unit).front();
  EXPECT_TRUE(Residue(subject, Workload(subject), WithStackResidue).starts_with("Running leaves"));
}

}  // namespace
}  // namespace ecsm::test
