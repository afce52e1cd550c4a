#include "ours.h"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "cpus.h"
#include "kernels/kernel_set.h"

namespace ecsm::bench {
namespace {

// A server has a few busy keys, and one alone would flatter the processor's caches.
constexpr size_t kVariantKeys = 8;

constexpr Team::Options kAwakeTeam = {.wait_for_helpers = true,
                                      .spin = std::chrono::milliseconds(2)};

template <typename Op>
class Calls {
 public:
  Calls(Engine engine, Strategy strategy, const Contender& shape,
        std::shared_ptr<const Material> material)
      : engine_(std::move(engine)),
        strategy_(strategy),
        batch_(shape.batch),
        material_(std::move(material)),
        helpers_(PinnedHelpers(shape.threads - 1)),
        modelled_(shape.modelled) {
    for (size_t i = 0; i < ops_.size(); ++i) {
      material_->Fill(i, ops_[i]);
      pointers_[i] = &ops_[i];
    }
  }

  Op& op(size_t i) { return ops_[i]; }

  Micros Next() {
    const auto ops = std::span(pointers_).subspan(next_, batch_);
    next_ = (next_ + batch_) % ops_.size();
    Team::Model model;
    Team::Options options = kAwakeTeam;
    if (modelled_) options.model = &model;
    Team team(helpers_, options);
    const Clock::time_point start = Clock::now();
    engine_.Run<Op>(material_->curve(), strategy_, team, ops);
    const Clock::duration elapsed = Clock::now() - start;
    for (const Op* op : ops) {
      bool ok = op->status.ok();
      if constexpr (std::is_same_v<Op, VerifyOp>) ok = ok && op->valid;
      if (!ok) throw std::runtime_error("an operation of ecsm failed");
    }
    return elapsed - model.saved;
  }

 private:
  Engine engine_;
  Strategy strategy_;
  size_t batch_;
  size_t next_ = 0;
  std::shared_ptr<const Material> material_;
  std::span<Helper* const> helpers_;
  bool modelled_;
  std::array<Op, Engine::kFullBatch> ops_;
  std::array<Op*, Engine::kFullBatch> pointers_;
};

Contender Shape(const Engine& engine, const Method& method, int threads) {
  return {.library = std::string(kOurs),
          .backend = std::string(Name(engine.backend())),
          .strategy = std::string(Name(method.strategy)),
          .threads = threads,
          .batch = method.lanes > 1 ? static_cast<int>(Engine::kFullBatch) : 1,
          .modelled = threads > UsableCpus()};
}

template <typename Op>
std::vector<Contender> ContendersFor(const Engine& engine,
                                     const std::shared_ptr<const Material>& material,
                                     int max_threads) {
  std::vector<Contender> contenders;
  for (const Method& method : engine.Methods(material->curve(), Op::kOperation)) {
    for (int threads = method.min_threads; threads <= std::min(method.max_threads, max_threads);
         threads *= 2) {
      Contender& contender = contenders.emplace_back(Shape(engine, method, threads));
      const auto calls = std::make_shared<Calls<Op>>(engine, method.strategy, contender, material);
      contender.call = [calls] { return calls->Next(); };
    }
  }
  return contenders;
}

// Whether `higher` has a kernel of its own for the strategy, or runs that of `lower`.
bool Replaces(Backend higher, Backend lower, Curve curve, Operation operation,
              std::string_view strategy) {
  return std::ranges::any_of(UnitsFor(higher), [&](const Unit* unit) {
    return unit->curve == curve && !Includes(lower, unit->backend) &&
           std::ranges::any_of(unit->kernels, [&](const Kernel& kernel) {
             return kernel.kind == KindOf(operation) && Name(kernel.method.strategy) == strategy;
           });
  });
}

void UseKey(VerifyOp& op, const PublicKey& key, std::string_view /*variant*/) { op.key = &key; }
void UseKey(SignOp& op, const PublicKey& key, std::string_view variant) {
  op.deterministic = true;
  if (variant == "checked") op.check_against = &key;
}

// Its cases take kVariantKeys public keys in turn.
template <typename Op>
Contender Variant(const Engine& engine, Curve curve, const Method& method, std::string name,
                  bool tabulated) {
  const auto material = std::make_shared<const Material>(engine, curve, kVariantKeys);
  const auto keys = std::make_shared<std::vector<PublicKey>>();
  for (size_t i = 0; i < kVariantKeys; ++i) {
    keys->push_back(tabulated ? engine.Tabulate(material->public_key(i)) : material->public_key(i));
  }
  Contender contender = Shape(engine, method, 1);
  contender.variant = std::move(name);
  const auto calls = std::make_shared<Calls<Op>>(engine, method.strategy, contender, material);
  for (size_t i = 0; i < Material::kCases; ++i) {
    UseKey(calls->op(i), (*keys)[i % kVariantKeys], contender.variant);
  }
  contender.call = [calls, keys] { return calls->Next(); };
  return contender;
}

// Two unrelated requests at once, one on each of two CPUs.
Contender SideBySide(const Engine& engine, Curve curve, const Method& sequential) {
  const auto material = std::make_shared<const Material>(engine, curve);
  Contender contender = Shape(engine, sequential, 1);
  const auto make = [&] {
    return std::make_shared<Calls<EcdhOp>>(engine, sequential.strategy, contender, material);
  };
  contender.call = Timed([calls = std::array{make(), make()}] {
    Team(PinnedHelpers(1), kAwakeTeam).Run([&](int share) { calls[share]->Next(); });
  });
  contender.variant = "side_by_side";
  contender.threads = contender.batch = 2;
  return contender;
}

}  // namespace

std::vector<Contender> OurContenders(const Engine& engine, Operation operation,
                                     const std::shared_ptr<const Material>& material,
                                     int max_threads) {
  constexpr std::array kByOperation = {ContendersFor<GenerateKeyOp>, ContendersFor<EcdhOp>,
                                       ContendersFor<SignOp>, ContendersFor<VerifyOp>};
  return kByOperation.at(static_cast<size_t>(operation))(engine, material, max_threads);
}

std::vector<Contender> DistinctContenders(std::span<const Engine> engines, Operation operation,
                                          const std::shared_ptr<const Material>& material,
                                          int max_threads) {
  std::vector<Contender> contenders;
  for (size_t i = 0; i < engines.size(); ++i) {
    for (Contender& contender : OurContenders(engines[i], operation, material, max_threads)) {
      if (i == 0 || Replaces(engines[i].backend(), engines[i - 1].backend(), material->curve(),
                             operation, contender.strategy)) {
        contenders.push_back(std::move(contender));
      }
    }
  }
  return contenders;
}

std::vector<Contender> VariantContenders(const Engine& engine, Operation operation, Curve curve) {
  std::vector<Contender> contenders;
  for (const Method& method : engine.Methods(curve, operation)) {
    const bool sequential = method.strategy == Strategy::kSequential;
    const bool reads_tables = ReadsKeyTables(method.strategy) && engine.TableBytes(curve) > 0;
    if (operation == Operation::kEcdh && sequential && UsableCpus() > 1) {
      contenders.push_back(SideBySide(engine, curve, method));
    }
    if (operation == Operation::kVerify && reads_tables) {
      contenders.push_back(Variant<VerifyOp>(engine, curve, method, "cached_key", true));
    }
    if (operation == Operation::kSign && (sequential || method.strategy == Strategy::kLanes)) {
      for (const char* name : {"deterministic", "checked"}) {
        contenders.push_back(Variant<SignOp>(engine, curve, method, name, false));
      }
    }
  }
  return contenders;
}

}  // namespace ecsm::bench
