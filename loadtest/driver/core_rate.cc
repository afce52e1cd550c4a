// Runs the workload on the core.
#include "core_rate.h"

#include <array>
#include <ctime>

namespace ecsm::load {
namespace {

void Fill(GenerateKeyOp& /*op*/, const Workload& /*workload*/, const Workload::Case& /*one*/) {}

void Fill(EcdhOp& op, const Workload& /*workload*/, const Workload::Case& one) {
  op.key = &one.key;
  op.peer = &one.peer;
}

void Fill(SignOp& op, const Workload& workload, const Workload::Case& one) {
  op.key = &one.key;
  op.data = workload.DataOf(one);
  op.format = SignatureFormat::kRaw;
}

void Fill(VerifyOp& op, const Workload& workload, const Workload::Case& one) {
  op.key = &one.public_key;
  op.data = workload.DataOf(one);
  op.format = SignatureFormat::kRaw;
  op.signature = AsBytes(one.signature);
}

template <typename Op>
double RateOf(const Workload& workload, std::chrono::nanoseconds duration) {
  const Engine engine;
  Strategy strategy = Strategy::kSequential;
  for (const Method& method : engine.Methods(workload.curve(), Op::kOperation)) {
    if (method.strategy == Strategy::kLanes) strategy = method.strategy;
  }
  const auto run_batch = [&] {
    std::array<Op, Engine::kFullBatch> ops;
    std::array<Op*, Engine::kFullBatch> pointers;
    for (size_t i = 0; i < ops.size(); ++i) {
      Fill(ops[i], workload, workload.at(i));
      pointers[i] = &ops[i];
    }
    Team alone;
    engine.Run<Op>(workload.curve(), strategy, alone, pointers);
  };

  run_batch();  // Builds the tables.
  const auto end = std::chrono::steady_clock::now() + duration;
  const std::clock_t start = std::clock();
  double operations = 0;
  do {
    run_batch();
    operations += Engine::kFullBatch;
  } while (std::chrono::steady_clock::now() < end);
  return operations * CLOCKS_PER_SEC / static_cast<double>(std::clock() - start);
}

}  // namespace

double MeasureCoreRate(const Workload& workload, std::chrono::nanoseconds duration) {
  constexpr std::array kByOperation = {RateOf<GenerateKeyOp>, RateOf<EcdhOp>, RateOf<SignOp>,
                                       RateOf<VerifyOp>};
  return kByOperation[static_cast<size_t>(workload.operation())](workload, duration);
}

}  // namespace ecsm::load
