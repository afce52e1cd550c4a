// The secret scalars as they reach the kernels: whether they are uniform, whether they ever repeat,
// and what happens when the random generator goes wrong.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmath>
#include <mutex>
#include <set>
#include <thread>

#include "harness/requests.h"
#include "harness/unit_test.h"
#include "kernels/kernel_set.h"

namespace ecsm::test {
namespace {

using Generator = decltype(Seams::random);

Generator StuckAt(uint8_t value) {
  return [=](std::span<uint8_t> bytes) {
    std::ranges::fill(bytes, value);
    return true;
  };
}

bool Bit(const Words& words, size_t i) { return (words[i / 64] >> i % 64 & 1) != 0; }

// The share of the numbers below the order that have bit i set.
double ShareWithBit(const Words& order, size_t i) {
  double below = 0;  // The order's bits up to i, and all of it, in units of 2^i.
  double whole = 0;
  for (size_t j = 0; j < 64 * order.size(); ++j) {
    if (!Bit(order, j)) continue;
    const double weight = std::ldexp(1, static_cast<int>(j - i));
    whole += weight;
    if (j <= i) below += weight;
  }
  return ((whole - below) / 2 + std::max(0.0, below - 1)) / whole;
}

// A bit whose count is 7 standard deviations out, which chance does once in 10^11.
std::optional<size_t> BiasedBit(const std::vector<Words>& scalars, const Words& order) {
  const auto size = static_cast<double>(scalars.size());
  for (size_t i = 0; i < 64 * order.size(); ++i) {
    const double share = ShareWithBit(order, i);
    const auto count = std::ranges::count_if(scalars, [&](const Words& k) { return Bit(k, i); });
    const double deviation = std::sqrt(size * share * (1 - share));
    if (std::abs(static_cast<double>(count) - size * share) > 7 * deviation + 0.5) return i;
  }
  return std::nullopt;
}

// Takes the best unit of each curve that signs: the one with the most lanes.
class Nonces : public testing::TestWithParam<Curve> {
 protected:
  static constexpr size_t kSamples = 2048;

  static Subject Signing() {
    std::vector<const Unit*> units = UnitsFor(AvailableBackends().back());
    std::erase_if(units, [](const Unit* unit) { return unit->curve != GetParam(); });
    const Unit& unit = **std::ranges::max_element(units, {}, [](const Unit* u) {
      return std::pair(u->kernels.front().method.lanes, u->backend);
    });
    return {EngineOn(unit), Info(GetParam()), Operation::kSign, unit.kernels.front().method, 1};
  }

  // The scalars that work() gives to the kernel, from any thread.
  static std::vector<Words> ScalarsOf(const std::function<void()>& work, Generator random = {}) {
    std::mutex mutex;
    std::vector<Words> scalars;
    const auto record = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
      {
        const std::lock_guard lock(mutex);
        for (const Product& product : products) scalars.push_back(product.k);
      }
      kernel.multiply(products, team);
    };
    const ScopedSeams seams({.random = std::move(random), .kernel = record});
    work();
    return scalars;
  }

  // Signs the messages "0", "1", ..., or else `same` every time.
  void Sign(size_t count, bool deterministic, std::string_view same = "") const {
    std::vector<std::string> messages(count);
    std::vector<SignOp> ops(count);
    for (size_t i = 0; i < count; ++i) {
      messages[i] = std::to_string(i);
      ops[i] = SignRequest(key_, same.empty() ? messages[i] : same, deterministic);
    }
    RunOn(subject_, ops);
  }

  // One hedged nonce from a copy of this process, as after a restart from a snapshot.
  Words NonceAfterFork(std::string_view message, const Generator& random) const {
    void* const shared =
        mmap(nullptr, sizeof(Words), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
      *static_cast<Words*>(shared) = ScalarsOf([&] { Sign(1, false, message); }, random).at(0);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
    const Words nonce = *static_cast<Words*>(shared);
    munmap(shared, sizeof(Words));
    EXPECT_NE(nonce, Words{});
    return nonce;
  }

  const Subject subject_ = Signing();
  const PrivateKey key_ = KeyFromSeed(subject_.curve, 1);
  const Words order_ = KernelSet(UnitsFor(Backend::kPortable)).functions(GetParam()).order;
};

TEST_P(Nonces, HaveNoBiasedBitWhenDeterministic) {
  std::vector<Words> nonces = ScalarsOf([&] { Sign(kSamples, true); });
  ASSERT_EQ(std::set(nonces.begin(), nonces.end()).size(), kSamples);
  EXPECT_EQ(BiasedBit(nonces, order_), std::nullopt);

  // The same nonces with one bit cleared in every other one.
  const size_t planted = subject_.curve.order_bits - 2;
  for (size_t i = 0; i < kSamples; i += 2) nonces[i][planted / 64] &= ~(1ULL << planted % 64);
  EXPECT_EQ(BiasedBit(nonces, order_), planted);
}

TEST_P(Nonces, DifferBetweenKeys) {
  const PrivateKey other = KeyFromSeed(subject_.curve, 2);
  std::vector ops = {SignRequest(key_, "m", true), SignRequest(other, "m", true)};
  const std::vector<Words> nonces = ScalarsOf([&] { RunOn(subject_, ops); });
  EXPECT_NE(nonces.at(0), nonces.at(1));
}

// Ed25519 has no hedged nonces, and its keys are strings.
using RandomScalars = Nonces;

TEST_P(RandomScalars, HaveNoBiasedBitAsNoncesOrAsKeys) {
  std::vector<GenerateKeyOp> keys(kSamples);
  for (const std::vector<Words>& scalars : {ScalarsOf([&] { Sign(kSamples, false, "m"); }),
                                            ScalarsOf([&] { RunOn(subject_, keys); })}) {
    ASSERT_EQ(std::set(scalars.begin(), scalars.end()).size(), kSamples);
    EXPECT_EQ(BiasedBit(scalars, order_), std::nullopt);
  }
}

TEST_P(RandomScalars, NeverRepeatAcrossLanesAndThreadsThoughTheGeneratorIsStuck) {
  const auto on_four_threads = [&] {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread([&] { Sign(70, false, "m"); });
  };
  const std::vector<Words> nonces = ScalarsOf(on_four_threads, StuckAt(0));
  EXPECT_EQ(std::set(nonces.begin(), nonces.end()).size(), 4 * 70);
}

TEST_P(RandomScalars, DifferBetweenCopiesOfAProcess) {
  Sign(1, false);  // Seeds the generator, so that the copies inherit its state.
  EXPECT_NE(NonceAfterFork("m", {}), NonceAfterFork("m", {}));
  // With the generator stuck too, only the very same signature shares a nonce.
  EXPECT_EQ(NonceAfterFork("m", StuckAt(7)), NonceAfterFork("m", StuckAt(7)));
  EXPECT_NE(NonceAfterFork("m", StuckAt(7)), NonceAfterFork("n", StuckAt(7)));
}

TEST_P(RandomScalars, AreRefusedWhenTheGeneratorFails) {
  const ScopedSeams seams({.random = [](auto /*bytes*/) { return false; }});
  std::vector signs = {SignRequest(key_, "m", false), SignRequest(key_, "m", true)};
  RunOn(subject_, signs);
  EXPECT_EQ(signs[0].status.code, Status::Code::kInternal);
  EXPECT_EQ(signs[0].signature.size(), 0);
  EXPECT_TRUE(signs[1].status.ok());

  std::vector<GenerateKeyOp> keys(1);
  RunOn(subject_, keys);
  EXPECT_EQ(keys[0].status.code, Status::Code::kInternal);
  EXPECT_FALSE(keys[0].private_key);
}

TEST_P(RandomScalars, AreNotAwaitedForeverFromAGeneratorStuckOutOfRange) {
  for (const uint8_t value : {0x00, 0xff}) {
    const ScopedSeams seams({.random = StuckAt(value)});
    std::vector<GenerateKeyOp> keys(1);
    RunOn(subject_, keys);
    EXPECT_EQ(keys[0].status.code, Status::Code::kInternal);
  }
}

auto CurvesOf(std::set<CurveForm> forms) {
  std::vector<Curve> curves = BuiltCurves();
  std::erase_if(curves, [&](Curve curve) { return !forms.contains(Info(curve).form); });
  return testing::ValuesIn(curves);
}

std::string CurveName(const testing::TestParamInfo<Curve>& test) {
  return std::string(Info(test.param).sec_name);
}

INSTANTIATE_TEST_SUITE_P(, Nonces, CurvesOf({CurveForm::kWeierstrass, CurveForm::kEdwards}),
                         CurveName);
INSTANTIATE_TEST_SUITE_P(, RandomScalars, CurvesOf({CurveForm::kWeierstrass}), CurveName);

}  // namespace
}  // namespace ecsm::test
