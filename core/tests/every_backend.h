// Fixtures that take a test through every curve, back end, strategy and team size.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ecsm/engine.h"
#include "ecsm/helper_pool.h"
#include "oracle.h"

namespace ecsm::test {

// Random unless ECSM_TEST_SEED is set. A failing test prints it.
uint64_t Seed();

// One curve of any form.
class EveryWay {
 protected:
  explicit EveryWay(Curve curve);

  // Below 2^bits, with long runs of ones and zeros, where carries go wrong.
  Big RandomRuns(int bits);
  Bytes RandomBytes(size_t size);

  PublicKey Public(ByteView point) const;

  // Calls check(engine) for every back end that this processor has, and for an emulation of ifma
  // if the curve has one.
  void OnEveryBackend(const std::function<void(const Engine&)>& check) const;

  // Runs `ops` by each method of each back end, and calls check() after each. A threaded method
  // runs at its least and greatest team size.
  template <typename Op>
  void RunEveryWay(std::vector<Op>& ops, const std::function<void()>& check) const {
    std::vector<Op*> pointers;
    pointers.reserve(ops.size());
    for (Op& op : ops) pointers.push_back(&op);
    ForEveryWay(Op::kOperation, [&](const Engine& engine, Strategy strategy, Team& team) {
      engine.Run<Op>(info_.id, strategy, team, pointers);
      check();
    });
  }

  const CurveInfo& info_;
  std::mt19937_64 random_;

 private:
  void ForEveryWay(Operation operation,
                   const std::function<void(const Engine&, Strategy, Team&)>& run) const;

  testing::ScopedTrace seed_trace_;
};

// Each Weierstrass curve in turn.
class EveryCurve : public testing::TestWithParam<Curve>, protected EveryWay {
 protected:
  EveryCurve() : EveryWay(GetParam()), oracle_(GetParam()), order_(oracle_.order()) {}

  Big RandomScalar();
  // The constructed ones, and a few of long runs.
  std::vector<Big> EdgeScalars();
  PrivateKey Private(const Big& scalar) const;

  const Oracle oracle_;
  const Big order_;
};

}  // namespace ecsm::test
