// What every protocol is given: one curve, and the kernel that the caller chose.
#pragma once

#include <span>

#include "ct/secret.h"
#include "ecsm/operations.h"
#include "ecsm/team.h"
#include "kernels/kernel_set.h"
#include "scheme/numbers.h"

namespace ecsm {

struct Context {
  const CurveInfo& curve;
  const CurveFunctions& functions;
  const KernelSet& kernels;
  Strategy strategy;
  Team& team;

  void Multiply(ProductKind kind, std::span<Product> products) const {
    if (!products.empty()) kernels.Find(curve.id, kind, strategy, team.size())(products, team);
  }

  const SumFunctions& sums() const { return kernels.sums(curve.id, strategy == Strategy::kLanes); }

  // Null unless this strategy's lanes also hash.
  const HashFunctions* hashes() const {
    return strategy == Strategy::kLanes ? kernels.hashes(curve.id) : nullptr;
  }

  // For checking this context's results: on the calling thread, and in lanes if this one is.
  Context ForCheck(Team& alone) const {
    return {curve, functions, kernels,
            strategy == Strategy::kLanes ? strategy : Strategy::kSequential, alone};
  }
};

// Put first in a function that handles secrets. When that returns, this wipes what its callees left
// on the stack, in hashes and conversions. The kernels wipe their own, deeper, stack.
struct CalleeWiper {
  // OpenSSL's SHA-512 for AVX2 alone goes over 3 KiB down, depending on the stack's alignment.
  ~CalleeWiper() { WipeStack(6144); }
};

// A CalleeWiper does not reach its own frame. So a function that has unnamed secret temporaries
// must not be inlined into it.
#define ECSM_WIPED_BY_CALLER ECSM_NOINLINE

// Up to kMaxProducts values, of which only those in use are initialized and later wiped.
template <typename T>
class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() { Clear(); }

  void Clear() {
    Wipe(items_, size_ * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    size_ = 0;
  }

  // All zeros. For a large T, the string instruction that a compiler would use is slow to start.
  T& Add() {
    T& item = items_[size_++];
    if constexpr (sizeof(T) > 80) {  // NOLINT(bugprone-sizeof-expression)
      static_assert(std::is_trivial_v<T>);
      Wipe(&item, sizeof item);
    } else {
      item = T{};
    }
    return item;
  }
  T& operator[](size_t i) { return items_[i]; }
  size_t size() const { return size_; }
  std::span<T> all() { return {items_, size_}; }

 private:
  T items_[kMaxProducts];
  size_t size_ = 0;
};

ECSM_WIPED_BY_CALLER inline void LoadScalar(const PrivateKey& key, Words& scalar) {
  scalar = FromBigEndian(key.Reveal());
}

inline const Status kNoRandomness = {Status::Code::kInternal, {}, "the random generator failed"};
inline const Status kOffCurveResult = {
    Status::Code::kInternal, {}, "a result was not on the curve, so it was withheld"};
inline const Status kFailedCheck = {
    Status::Code::kInternal, {}, "a signature failed its check, so it was withheld"};

Result<PublicKey> DerivePublicKey(const Context& context, const PrivateKey& key);

// Each takes 1 to kMaxProducts operations whose keys are on the context's curve.
void RunBatch(const Context& context, std::span<GenerateKeyOp* const> ops);
void RunBatch(const Context& context, std::span<EcdhOp* const> ops);
void RunBatch(const Context& context, std::span<SignOp* const> ops);
void RunBatch(const Context& context, std::span<VerifyOp* const> ops);

}  // namespace ecsm
