// ECDSA's arithmetic around the paper's multiplications, and cases whose answers are known.
#pragma once

#include <vector>

#include "common/curve.h"
#include "faz_hernandez/methods.h"

namespace ecsm::studies::faz_hernandez {

// The paper's own field first, if the back end has it.
std::vector<const Methods*> MethodsFor(Backend backend);

struct Signature {
  mpz_class r, s;

  friend bool operator==(const Signature&, const Signature&) = default;
};

struct Case {
  mpz_class key, nonce, digest;
  // The rest is by the reference.
  Coordinates public_key, peer_key, shared;
  Signature signature;
};

class Protocols {
 public:
  std::vector<Case> RandomCases(int count) const;

  Signature SignVartime(const Methods& methods, const Case& input) const;
  bool Verify(const Methods& methods, const Case& input) const;

 private:
  Signature Finish(const Case& input, const Coordinates& nonce_point) const;

  Reference reference_ = NistReference("P-384");
};

}  // namespace ecsm::studies::faz_hernandez
