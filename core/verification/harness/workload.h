// A few operations for a subject, which between them take every path that a secret can.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "ecsm/ed25519_parts.h"
#include "harness/seams.h"
#include "harness/subject.h"

namespace ecsm::test {

class Workload {
 public:
  // The private keys 1, 2, 3, ..., whose digits are as unlike random ones as can be.
  static constexpr uint64_t kTinyKeys = 0;

  // With no count, enough operations to share an inversion. Signatures cycle through four kinds
  // from `first_kind`, of which 0 is hedged and 1 asks for no check. Only the second operation is
  // given a key to check it.
  explicit Workload(const Subject& subject, size_t count = 0, size_t first_kind = 0);

  // Chooses the secrets. Their addresses stay the same.
  void Seed(uint64_t seed);
  void ParseKeys();
  void DerivePublicKeys();
  void Run(Team& team);
  // Signing in parts, for a subject that can: each call takes the next of kPartSteps steps.
  static constexpr int kPartSteps = 4;
  void SignInParts(int step);
  // All those steps, on the calling thread.
  void RunWhole();

  // Whether every operation of the last run succeeded.
  bool ok() const;

  // Seams under which every run declassifies what one run, made now, did. So two runs with
  // different secrets must behave alike in every way; where they differ, a secret has leaked.
  Seams SamePublicValues();

 private:
  struct Item {
    std::vector<uint8_t> scalar;
    std::optional<PrivateKey> key;
    std::optional<PublicKey> public_key;
    GenerateKeyOp generate;
    EcdhOp ecdh;
    SignOp sign;
  };

  template <typename Op>
  void RunEach(Op Item::* op, Team& team);

  const Subject& subject_;
  const size_t first_kind_;
  std::vector<Item> items_;
  std::optional<PublicKey> peer_;
  std::optional<Ed25519Signer> signer_;
  bool signed_in_parts_ = true;
  std::vector<uint8_t> declassified_;
  size_t replayed_ = 0;
};

// Any bytes of this shape are a private key: below the order, and not zero.
std::vector<uint8_t> RandomScalar(const CurveInfo& curve, std::mt19937_64& random);

}  // namespace ecsm::test
