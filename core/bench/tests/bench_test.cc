// The benchmark's own logic. Nothing here depends on how long anything takes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "floor/floor.h"
#include "ours.h"
#include "peer.h"
#include "peers/task.h"
#include "report.h"

namespace ecsm::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::shared_ptr<const Material> MaterialFor(Curve curve) {
  return std::make_shared<const Material>(Engine(), curve);
}

TEST(Interleave, GivesEachContenderATurnInEveryRoundAndDropsTheWarmUp) {
  std::string order;
  const auto contender = [&](char name, int batch) {
    return Contender{.library = {name}, .batch = batch, .call = [&order, name] {
                       order += name;
                       return Micros(8.0 * static_cast<double>(order.size()));
                     }};
  };
  const auto timings = Interleave({contender('a', 1), contender('b', 8)}, 2, Micros(0));
  EXPECT_EQ(order, "aabbaabb");
  EXPECT_THAT(timings[0].rounds, ElementsAre(16, 48));
  EXPECT_THAT(timings[1].rounds, ElementsAre(4, 8));
}

TEST(SpeedUp, PairsTheRoundsSoThatDriftCancels) {
  // The ratio of the medians would be 1.
  EXPECT_EQ(SpeedUp({{}, {1, 4, 10}}, {{}, {2, 4, 20}}), 2);
}

TEST(Report, ComparesWithTheFastestOfEachKindAndMarksModels) {
  const Race race = {Curve::kP256,
                     Operation::kVerify,
                     {{{.library = "OpenSSL"}, {80}},
                      {{.library = "quicker"}, {40}},
                      {{.library = "wide", .batch = 8}, {5}},
                      {{.library = std::string(kFloor), .modelled = true}, {1}},
                      {{.library = std::string(kOurs), .variant = "cached_key"}, {2}},
                      {{.library = std::string(kOurs)}, {20}},
                      {{.library = std::string(kOurs), .threads = 4, .modelled = true}, {10}}}};
  const auto row = nlohmann::json::parse(Json({&kOpenSsl}, {race}))["results"].back();
  EXPECT_EQ(row["over_openssl"], 8);
  EXPECT_EQ(row["over_peer"], 4);
  EXPECT_EQ(row["over_lanes_peer"], 0.5);
  EXPECT_EQ(row["over_one_thread"], 2);
  EXPECT_EQ(row["modelled"], true);
  EXPECT_THAT(TableRows(race), testing::EndsWith("2.00x  model\n"));
}

TEST(Report, ComparesLanesWithTheFloorOfTheirOwnBackEnd) {
  const auto lanes = [](std::string_view library, const char* backend, double micros) {
    return Timing{{.library = std::string(library), .backend = backend, .strategy = "lanes"},
                  {micros}};
  };
  const Race race = {
      Curve::kP256,
      Operation::kEcdh,
      {lanes(kOurs, "avx2", 40),
       lanes(kFloor, "avx2", 10),
       lanes(kFloor, "ifma", 2),
       {{.library = std::string(kOurs), .backend = "avx2", .strategy = "two_way"}, {9}}}};
  const auto rows = nlohmann::json::parse(Json({}, {race}))["results"];
  EXPECT_EQ(rows.front()["over_floor"], 0.25);
  EXPECT_FALSE(rows.back().contains("over_floor"));
}

TEST(Floor, IsLeftOutWithoutCounts) {
  const nlohmann::json counts = {{"ifma", {{"P-256", {{"ecdh", {{"vpmadd52", 1}}}}}}}};
  EXPECT_FALSE(FloorContender(counts, Backend::kIfma, Curve::kP256, Operation::kSign));
  EXPECT_FALSE(FloorContender(counts, Backend::kAvx2, Curve::kP256, Operation::kEcdh));
}

TEST(Contenders, OursAndOpenSslsAllRun) {
  const Engine engine;
  for (const CurveInfo& curve : AllCurves()) {
    if (curve.order_bits > 256) continue;  // The larger ones take seconds and add no new path.
    const auto material = MaterialFor(curve.id);
    for (const Operation operation : kAllOperations) {
      if (engine.Methods(curve.id, operation).empty()) continue;
      SCOPED_TRACE(testing::Message() << curve.name << ' ' << Name(operation));
      EXPECT_TRUE(PeerContender(kOpenSsl, operation, material));
      for (const Contender& ours : OurContenders(engine, operation, material, 2)) {
        EXPECT_NO_THROW(ours.call()) << ours.strategy;
      }
      for (const Contender& ours : VariantContenders(engine, operation, curve.id)) {
        EXPECT_NO_THROW(ours.call()) << ours.strategy << ' ' << ours.variant;
      }
    }
  }
}

// The back ends on which a strategy is timed.
std::vector<std::string> TimedOn(Curve curve, std::string_view strategy,
                                 Operation operation = Operation::kEcdh) {
  std::vector<Engine> engines;
  for (const Backend backend : AvailableBackends()) engines.push_back(*Engine::Create(backend));
  std::vector<std::string> backends;
  for (const Contender& c : DistinctContenders(engines, operation, MaterialFor(curve), 1)) {
    if (c.strategy == strategy) backends.push_back(c.backend);
  }
  return backends;
}

TEST(Contenders, TakeEachKernelOnce) {
  const Backend best = AvailableBackends().back();
  if (!Includes(best, Backend::kAvx2)) GTEST_SKIP() << "no back end here shares another's kernels";
  EXPECT_THAT(TimedOn(Curve::kK233, "sequential"), ElementsAre("portable", "adx"));
  EXPECT_THAT(TimedOn(Curve::kP384, "two_way"), ElementsAre("avx2"));
  if (best == Backend::kIfma) {
    EXPECT_THAT(TimedOn(Curve::kP384, "sequential"), ElementsAre("portable", "adx", "ifma"));
    EXPECT_THAT(TimedOn(Curve::kP384, "lanes"), ElementsAre("avx2", "ifma"));
    EXPECT_THAT(TimedOn(Curve::kP384, "sequential", Operation::kSign),
                ElementsAre("portable", "adx", "avx2", "ifma"));
  }
}

TEST(Peer, WithOneWrongResultIsRefused) {
  PeerPlugin faulty = kOpenSsl;
  faulty.result = [](void* task, size_t index) {
    static peer::Bytes bytes;
    bytes = peer::Copy(kOpenSsl.result(task, index));
    if (index == Material::kCases - 1) bytes.back() ^= 1;
    return PeerBytes{bytes.data(), bytes.size()};
  };
  const auto material = MaterialFor(Curve::kP256);
  for (const Operation operation : kAllOperations) {
    EXPECT_THAT([&] { PeerContender(faulty, operation, material); },
                ThrowsMessage<std::runtime_error>(HasSubstr("disagree")));
  }
}

TEST(Peer, ThatAcceptsEverySignatureIsRefused) {
  PeerPlugin credulous = kOpenSsl;
  credulous.result = [](void*, size_t) {
    static constexpr uint8_t kValid = 1;
    return PeerBytes{&kValid, 1};
  };
  EXPECT_THAT([&] { PeerContender(credulous, Operation::kVerify, MaterialFor(Curve::kP256)); },
              ThrowsMessage<std::runtime_error>(HasSubstr("disagree")));
}

TEST(Peer, WithoutTheCurveIsLeftOut) {
  PeerPlugin narrow = kOpenSsl;
  narrow.prepare = [](const PeerJob*) -> void* { return nullptr; };
  EXPECT_FALSE(PeerContender(narrow, Operation::kSign, MaterialFor(Curve::kP256)));
}

TEST(Peer, ThatIsNoPluginIsNamed) {
  EXPECT_THAT([] { LoadPlugin("missing.so"); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("missing.so")));
}

}  // namespace
}  // namespace ecsm::bench
