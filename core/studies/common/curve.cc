#include "common/curve.h"

#include <stdexcept>

namespace ecsm::studies {
namespace {

constexpr std::array<const char*, std::tuple_size_v<Groups>> kNames = {
    "P-192", "P-224", "P-256", "P-384", "P-521", "K-163", "K-233", "K-283",
    "K-409", "K-571", "B-233", "B-409", "W255",  "Q255",  "P-256"};

const Groups& GroupsFor([[maybe_unused]] Backend backend) {
#if defined(__x86_64__)
  if (Includes(backend, Backend::kAdx)) return groups_adx;
#endif
  return groups_portable;
}

}  // namespace

StudyCurve::StudyCurve(CurveId id, Backend backend)
    : name(kNames[static_cast<size_t>(id)]),
      group(GroupsFor(backend)[static_cast<size_t>(id)]),
      reference(id == CurveId::kW255   ? W255Reference()
                : id == CurveId::kQ255 ? Q255Reference()
                                       : NistReference(name)),
      bits(BitLength(reference.order)) {
  if (name.starts_with("K-")) tau.emplace(std::stoi(name.substr(2)), id == CurveId::kK163 ? 1 : 0);
}

void Problem::Check(const Coordinates& result) const {
  if (result == answer) return;
  throw std::runtime_error("a result differs from OpenSSL's, for k = 0x" +
                           IntegerOf(k).get_str(16));
}

Problem MakeProblem(const StudyCurve& curve, const mpz_class& k, const mpz_class& m) {
  const auto& [order, multiple] = curve.reference;
  return {NumberOf(k), curve.group->Import(multiple(m)), multiple(k * m % order)};
}

std::vector<Problem> RandomProblems(const StudyCurve& curve, int count) {
  RandomResidues scalar(curve.reference.order);
  std::vector<Problem> problems;
  problems.reserve(count);
  for (int i = 0; i < count; ++i) {
    const mpz_class k = scalar();
    problems.push_back(MakeProblem(curve, k, scalar()));
  }
  return problems;
}

}  // namespace ecsm::studies
