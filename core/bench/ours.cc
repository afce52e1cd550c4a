#include "ours.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "cpus.h"

namespace ecsm::bench {
namespace {

template <typename Op>
class Calls {
 public:
  Calls(Engine engine, Curve curve, Strategy strategy, const Contender& shape,
        std::shared_ptr<const Material> material)
      : engine_(std::move(engine)),
        curve_(curve),
        strategy_(strategy),
        batch_(shape.batch),
        material_(std::move(material)),
        helpers_(PinnedHelpers(shape.threads - 1)),
        share_times_(shape.modelled ? shape.threads : 0) {
    for (size_t i = 0; i < ops_.size(); ++i) {
      material_->Fill(i, ops_[i]);
      pointers_[i] = &ops_[i];
    }
  }

  Micros Next() {
    const auto ops = std::span(pointers_).subspan(next_, batch_);
    next_ = (next_ + batch_) % ops_.size();
    std::ranges::fill(share_times_, std::chrono::nanoseconds());
    Team team(helpers_, {.wait_for_helpers = true,
                         .spin = std::chrono::milliseconds(2),
                         .share_times = share_times_});
    const Clock::time_point start = Clock::now();
    engine_.Run<Op>(curve_, strategy_, team, ops);
    const Clock::duration elapsed = Clock::now() - start;
    for (const Op* op : ops) {
      bool ok = op->status.ok();
      if constexpr (std::is_same_v<Op, VerifyOp>) ok = ok && op->valid;
      if (!ok) throw std::runtime_error("an operation of ecsm failed");
    }
    if (share_times_.empty()) return elapsed;
    // The model: the work outside the shares, plus the longest share. Hand-over is taken as free.
    return elapsed - std::reduce(share_times_.begin(), share_times_.end()) +
           std::ranges::max(share_times_);
  }

 private:
  Engine engine_;
  Curve curve_;
  Strategy strategy_;
  size_t batch_;
  size_t next_ = 0;
  std::shared_ptr<const Material> material_;
  std::span<Helper* const> helpers_;
  std::vector<std::chrono::nanoseconds> share_times_;
  std::array<Op, Engine::kFullBatch> ops_;
  std::array<Op*, Engine::kFullBatch> pointers_;
};

template <typename Op>
std::vector<Contender> ContendersFor(const Engine& engine,
                                     const std::shared_ptr<const Material>& material,
                                     int max_threads) {
  const Curve curve = material->curve();
  std::vector<Contender> contenders;
  for (const Method& method : engine.Methods(curve, Op::kOperation)) {
    for (int threads = method.min_threads; threads <= std::min(method.max_threads, max_threads);
         threads *= 2) {
      Contender contender = {.library = "ecsm",
                             .backend = std::string(Name(engine.backend())),
                             .strategy = std::string(Name(method.strategy)),
                             .threads = threads,
                             .batch = method.lanes > 1 ? static_cast<int>(Engine::kFullBatch) : 1,
                             .modelled = threads > UsableCpus(),
                             .call = {}};
      const auto calls =
          std::make_shared<Calls<Op>>(engine, curve, method.strategy, contender, material);
      contender.call = [calls] { return calls->Next(); };
      contenders.push_back(std::move(contender));
    }
  }
  return contenders;
}

}  // namespace

std::vector<Contender> OurContenders(const Engine& engine, Operation operation,
                                     const std::shared_ptr<const Material>& material,
                                     int max_threads) {
  constexpr std::array kByOperation = {ContendersFor<GenerateKeyOp>, ContendersFor<EcdhOp>,
                                       ContendersFor<SignOp>, ContendersFor<VerifyOp>};
  return kByOperation.at(static_cast<size_t>(operation))(engine, material, max_threads);
}

}  // namespace ecsm::bench
