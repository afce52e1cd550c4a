#include "harness/subject.h"

#include <algorithm>
#include <set>
#include <utility>

#include "harness/seams.h"
#include "kernels/kernel_set.h"

namespace ecsm {

#define ECSM_EACH_UNIT(name) extern const Unit name;
#include "units.inc"
#undef ECSM_EACH_UNIT

namespace test {
namespace {

std::span<const Kernel> relayed;

// A kernel is a plain function, so each place in a unit's table needs a relay of its own.
template <size_t kIndex>
void Relay(std::span<Product> products, Team& team) {
  const auto& seam = ScopedSeams::Current().kernel;
  seam ? seam(relayed[kIndex], products, team) : relayed[kIndex].multiply(products, team);
}

constexpr auto kRelays = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{Relay<kIndex>...};
}(std::make_index_sequence<24>());

class AbsentHelper : public Helper {
  void Wake() override {}
};

}  // namespace

std::vector<NamedUnit> ShippedUnits() {
  return {
#define ECSM_EACH_UNIT(name) {#name, &(name)},
#include "units.inc"  // NOLINT(readability-duplicate-include)
#undef ECSM_EACH_UNIT
  };
}

std::vector<NamedUnit> FastUnits() {
  std::vector<NamedUnit> units = ShippedUnits();
  if (AvailableBackends().back() == Backend::kPortable) return units;
  std::erase_if(units, [](const NamedUnit& u) { return u.unit->backend == Backend::kPortable; });
  return units;
}

bool ProcessorRuns(const NamedUnit& named) {
  return named.name.ends_with("_emulated") ||
         std::ranges::count(UnitsFor(named.unit->backend), named.unit) > 0;
}

std::vector<Curve> BuiltCurves() {
  std::set<Curve> curves;
  for (const NamedUnit& named : ShippedUnits()) curves.insert(named.unit->curve);
  return {curves.begin(), curves.end()};
}

Engine EngineOn(const Unit& unit) {
  relayed = unit.kernels;
  std::vector<Kernel> kernels(relayed.begin(), relayed.end());
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i].multiply = kRelays.at(i);
  Unit relay = unit;
  relay.kernels = kernels;

  // Never a unit with AVX-512, since `unit` may be an emulation of one.
  const Backend ceiling = Includes(unit.backend, Backend::kAdx) ? Backend::kAdx : unit.backend;
  std::vector<const Unit*> units;
  for (const Unit* lower : UnitsFor(ceiling)) {
    if (lower->functions != nullptr) units.push_back(lower);
  }
  units.push_back(&relay);
  return {unit.backend, std::make_shared<const KernelSet>(units)};
}

std::string Subject::Name() const {
  return std::string(ecsm::Name(operation)) + " by " + std::string(ecsm::Name(method.strategy)) +
         " on " + std::to_string(threads);
}

std::vector<Subject> SecretSubjects(const Unit& unit) {
  const Engine engine = EngineOn(unit);
  std::vector<Subject> subjects;
  for (const Operation operation : {Operation::kGenerateKey, Operation::kEcdh, Operation::kSign}) {
    const ProductKind kind =
        operation == Operation::kEcdh ? ProductKind::kPoint : ProductKind::kGenerator;
    for (const Method& method : engine.Methods(unit.curve, operation)) {
      const auto offers = [&](const Kernel& k) {
        return k.kind == kind && k.method.strategy == method.strategy;
      };
      if (std::ranges::none_of(unit.kernels, offers)) continue;
      for (const int threads : std::set{method.min_threads, method.max_threads}) {
        subjects.push_back({engine, Info(unit.curve), operation, method, threads});
      }
    }
  }
  return subjects;
}

std::span<Helper* const> AbsentHelpers(int count) {
  static std::array<AbsentHelper, kMaxThreads - 1> absent;
  static const auto kHelpers = std::apply(
      [](auto&... each) { return std::array<Helper*, kMaxThreads - 1>{&each...}; }, absent);
  return std::span(kHelpers).first(count);
}

}  // namespace test
}  // namespace ecsm
