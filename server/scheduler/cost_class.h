// Which operations cost the same, and so share a queue and a set of measured costs.
#pragma once

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "ecsm/engine.h"

namespace ecsm::server {

// In the order of Operation.
using AnyOp = std::variant<GenerateKeyOp, EcdhOp, SignOp, VerifyOp>;

// The public facts about an operation that change its cost severalfold.
enum class Variant : uint8_t {
  kPlain,
  kDeterministic,  // A signature that is checked before release.
  kTabulated,      // A verification against a key that has a table.
};
inline constexpr size_t kVariants = static_cast<size_t>(Variant::kTabulated) + 1;

struct CostClass {
  Curve curve = Curve::kP256;
  Operation operation = Operation::kGenerateKey;
  Variant variant = Variant::kPlain;

  static CostClass Of(Curve curve, const AnyOp& op);

  static size_t Count() { return (AllCurves().size() + 1) * kAllOperations.size() * kVariants; }
  // Below Count().
  size_t index() const {
    const size_t pair =
        static_cast<size_t>(curve) * kAllOperations.size() + static_cast<size_t>(operation);
    return pair * kVariants + static_cast<size_t>(variant);
  }

  // The methods worth measuring.
  std::vector<Method> Methods(const Engine& engine) const;

  friend bool operator==(CostClass, CostClass) = default;
};

}  // namespace ecsm::server
