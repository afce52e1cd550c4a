// The entry point of the library: runs operations on one back end, by the strategy asked for.
#pragma once

#include <memory>
#include <span>

#include "ecsm/backend.h"
#include "ecsm/bytes.h"
#include "ecsm/curve.h"
#include "ecsm/keys.h"
#include "ecsm/operations.h"
#include "ecsm/status.h"
#include "ecsm/strategy.h"
#include "ecsm/team.h"

namespace ecsm {

class KernelSet;

// Immutable, cheap to copy and safe to share between threads. A curve's tables are built at their
// first use, which takes from under a millisecond to some tens of milliseconds.
class Engine {
 public:
  // On the best available back end.
  Engine();
  // Refuses a back end that this processor lacks.
  static Result<Engine> Create(Backend backend);
  // For tests, which substitute kernels of their own.
  Engine(Backend backend, std::shared_ptr<const KernelSet> kernels);

  Backend backend() const { return backend_; }

  // What Run accepts for this curve and operation. The first is kSequential; there are none if
  // CheckOffered refuses the pair.
  std::span<const Method> Methods(Curve curve, Operation operation) const;

  // Takes a SEC 1 point, compressed or not, and validates it fully. An uncompressed point takes
  // about a microsecond at most; a compressed one needs a square root, up to a fifth of an ECDH,
  // or a whole one on P-224. Ed25519, which needs a root too, and X25519 take their 32 bytes.
  Result<PublicKey> ParsePublicKey(Curve curve, ByteView point) const;
  Result<PublicKey> DerivePublicKey(const PrivateKey& key) const;

  // The same key with a table of its multiples, which takes about as long as ten verifications to
  // build. On this back end, kSequential then verifies against it several times as fast. So does
  // kLanes, except on binary curves, if all the keys of a batch have tables.
  PublicKey Tabulate(const PublicKey& key) const;
  // The size of such a table. 0 if the curve has none; then Tabulate only copies.
  size_t TableBytes(Curve curve) const;

  // Runs any number of operations, whose keys are on `curve`, and gives each its own status. They
  // share inversions, so the cost of each falls until there are about kFullBatch of them.
  // The strategy must be among Methods, with a team of a size that it allows.
  // Op is GenerateKeyOp, EcdhOp, SignOp or VerifyOp.
  template <typename Op>
  void Run(Curve curve, Strategy strategy, Team& team, std::span<Op* const> ops) const;

  // One operation on the calling thread.
  template <typename Op>
  void Run(Curve curve, Op& op) const {
    Team alone;
    Op* const ops[] = {&op};
    Run<Op>(curve, Strategy::kSequential, alone, ops);
  }

  static constexpr size_t kFullBatch = 64;

 private:
  friend class Ed25519Context;

  Backend backend_;
  std::shared_ptr<const KernelSet> kernels_;
};

}  // namespace ecsm
