#include "every_backend.h"

#include <cstdlib>

#include "constructed_scalars.h"
#include "kernels/kernel_set.h"

namespace ecsm {
#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "folded_emulated_units.inc"
#undef ECSM_EACH_UNIT
}  // namespace ecsm

namespace ecsm::test {
namespace {

std::vector<Curve> CurveIds() {
  std::vector<Curve> ids;
  for (const CurveInfo& curve : AllCurves()) {
    if (curve.form == CurveForm::kWeierstrass) ids.push_back(curve.id);
  }
  return ids;
}

const std::vector<Engine>& Engines() {
  static const std::vector<Engine> kEngines = [] {
    std::vector<Engine> engines;
    for (const Backend backend : AvailableBackends()) engines.push_back(*Engine::Create(backend));
    return engines;
  }();
  return kEngines;
}

// The lanes of ifma with its instructions emulated, on the curves that have such a unit here.
std::optional<Engine> Emulation(Curve curve) {
  std::vector<const Unit*> units = UnitsFor(Backend::kPortable);
#define ECSM_EACH_UNIT(name) \
  if ((name).curve == curve) units.push_back(&(name));
#include "folded_emulated_units.inc"
#undef ECSM_EACH_UNIT
  if (units.back()->backend != Backend::kIfma) return std::nullopt;
  return Engine(Backend::kIfma, std::make_shared<const KernelSet>(units));
}

}  // namespace

uint64_t Seed() {
  static const char* const kText = std::getenv("ECSM_TEST_SEED");
  static const uint64_t kSeed = kText != nullptr ? std::stoull(kText) : std::random_device()();
  return kSeed;
}

EveryWay::EveryWay(Curve curve)
    : info_(Info(curve)),
      random_(Seed()),
      seed_trace_(__FILE__, __LINE__, "ECSM_TEST_SEED=" + std::to_string(Seed())) {}

Big EveryWay::RandomRuns(int bits) {
  Big value;
  for (int filled = 0; filled < bits;) {
    const int run =
        std::min(bits - filled, 1 + static_cast<int>(random_() % (random_() % 2 == 0 ? 3 : 90)));
    value = (value << run) + (random_() % 2 == 0 ? Big(0) : (Big(1) << run) - 1);
    filled += run;
  }
  return value;
}

Big EveryCurve::RandomScalar() {
  return Big(RandomBytes(info_.order_bytes + 8)) % (order_ - 1) + 1;
}

Bytes EveryWay::RandomBytes(size_t size) {
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random_());
  return bytes;
}

std::vector<Big> EveryCurve::EdgeScalars() {
  std::vector<Big> scalars = ConstructedScalars(info_, order_);
  for (int i = 0; i < 4; ++i) {
    const int bits = static_cast<int>(info_.order_bits);
    const Big k = i == 0 ? RandomScalar() : RandomRuns(bits) % (order_ - 1) + 1;
    scalars.insert(scalars.end(), {k, order_ - k});
  }
  return scalars;
}

PrivateKey EveryCurve::Private(const Big& scalar) const {
  return *PrivateKey::Parse(info_.id, scalar.ToBytes(info_.order_bytes));
}

PublicKey EveryWay::Public(ByteView point) const {
  return *Engines().back().ParsePublicKey(info_.id, point);
}

void EveryWay::OnEveryBackend(const std::function<void(const Engine&)>& check) const {
  for (const Engine& engine : Engines()) {
    SCOPED_TRACE(Name(engine.backend()));
    check(engine);
  }
  SCOPED_TRACE("emulated");
  if (const std::optional<Engine> engine = Emulation(info_.id)) check(*engine);
}

void EveryWay::ForEveryWay(Operation operation,
                           const std::function<void(const Engine&, Strategy, Team&)>& run) const {
  static const HelperPool kPool(kMaxThreads - 1, std::chrono::microseconds(0));
  OnEveryBackend([&](const Engine& engine) {
    for (const Method& method : engine.Methods(info_.id, operation)) {
      // Above kAdx, most kernels for one request stay the same.
      const bool vectors = method.lanes > 1 || method.strategy == Strategy::kTwoWay ||
                           (engine.backend() == Backend::kIfma && info_.name.starts_with('P'));
      if (Includes(engine.backend(), Backend::kAvx2) && !vectors) continue;
      for (const int threads : std::set{method.min_threads, method.max_threads}) {
        SCOPED_TRACE(std::string(Name(method.strategy)) + " on " + std::to_string(threads));
        Team team(kPool.helpers().first(threads - 1), {.spin = std::chrono::microseconds(5)});
        run(engine, method.strategy, team);
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Core, EveryCurve, testing::ValuesIn(CurveIds()),
                         [](const auto& test) { return std::string(Info(test.param).sec_name); });

TEST(Backends, OfDifferentProcessorsShareOnlyThePortableCode) {
  for (const Backend x86 : {Backend::kAdx, Backend::kAvx2, Backend::kIfma}) {
    EXPECT_TRUE(Includes(Backend::kIfma, x86));
    EXPECT_TRUE(Includes(x86, Backend::kPortable));
    EXPECT_FALSE(Includes(x86, Backend::kArm64));
    EXPECT_FALSE(Includes(Backend::kArm64, x86));
  }
  EXPECT_TRUE(Includes(Backend::kArm64, Backend::kPortable));
  EXPECT_FALSE(Includes(Backend::kAdx, Backend::kAvx2));
#if defined(__aarch64__)
  EXPECT_EQ(AvailableBackends(), (std::vector{Backend::kPortable, Backend::kArm64}));
  EXPECT_FALSE(Engine::Create(Backend::kAdx));
#else
  EXPECT_FALSE(Engine::Create(Backend::kArm64));
#endif
}

TEST(Backends, IncludeAvx512) {
  const Backend best = AvailableBackends().back();
  if (best != Backend::kIfma) {
    EXPECT_FALSE(Engine::Create(Backend::kIfma));
    GTEST_SKIP() << "This processor's best back end is " << Name(best)
                 << ", so ifma was not tested.";
  }
  EXPECT_EQ(Engine().Methods(Curve::kP256, Operation::kSign)[1].lanes, 8);
}

}  // namespace ecsm::test
