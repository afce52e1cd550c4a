// One modular product on several threads, by the methods that Arruda, Venturini and Sakata (2014)
// time. They give no formulas; docs/studies.md has the definitions used here.
#pragma once

#include <vector>

#include "arruda/limbs.h"
#include "common/crew.h"
#include "common/integers.h"

namespace ecsm::studies::arruda {

enum class Algorithm : uint8_t {
  kDivision,        // GMP's product and remainder, on one thread.
  kWordMontgomery,  // Montgomery's reduction a limb at a time, on one thread.
  kMontgomery,      // Three products in turn, each sliced over the threads.
  kBipartite,       // On four threads, two slice each half's three products.
  kTripartite,
  kMultipartiteV1,
  kMultipartiteV2,
};

struct Method {
  Algorithm algorithm = Algorithm::kWordMontgomery;
  int threads = 1;  // At most 4.
  int blocks = 2;   // The k of a k-ary method: 2 or 4.
};

// The methods want n limbs that divide into blocks, and Barrett's quotient a full top limb. So they
// work modulo N, the largest odd multiple of the given modulus below B^n.
class Multiplier {
 public:
  // In: an odd modulus of 2 to kMaxLimbs limbs.
  Multiplier(const mpz_class& modulus, const Method& method);

  size_t size() const { return n_; }
  LimbView modulus() const { return modulus_; }  // N.
  const mpz_class& given_modulus() const { return given_modulus_; }

  // To and from the form in which Multiply works, which differs from method to method.
  void Encode(Limbs out, const mpz_class& x) const;
  mpz_class Decode(LimbView x) const;  // Below the given modulus.

  // In and out: n limbs, below N; `out` may be a factor. The crew has method.threads.
  void Multiply(Limbs out, LimbView a, LimbView b, Crew& crew);

 private:
  struct Workspace {
    Buffer term, product, quotient, sum, quotient_sum;
  };
  // out = a b modulo B^out.size().
  struct SlicedProduct {
    Limbs out;
    LimbView a, b;
  };

  // Each returns n + 1 limbs that are a small multiple of N from the result.
  Limbs Division(LimbView a, LimbView b);
  Limbs WordMontgomery(LimbView a, LimbView b);
  Limbs Montgomery(LimbView a, LimbView b, Crew& crew);
  Limbs SlicedBipartite(LimbView a, LimbView b, Crew& crew);
  Limbs IndependentTasks(LimbView a, LimbView b, Crew& crew);
  Limbs MultipartiteV2(LimbView a, LimbView b, Crew& crew);

  void Slice(std::initializer_list<SlicedProduct> products, Crew& crew);
  void RunTask(int task, LimbView a, LimbView b, Workspace& space) const;
  Limbs Diagonal(int d, LimbView a, LimbView b, Workspace& space) const;
  LimbView LowQuotient(LimbView c, size_t position, Buffer& buffer) const;
  LimbView HighQuotient(LimbView c, size_t position, Buffer& buffer) const;
  void AddReduced(LimbView c, size_t position, Workspace& space) const;
  void AssignTasks();

  Method method_;
  size_t n_, h_;  // h = n / 2.
  mpz_class given_modulus_, radix_, radix_inverse_;
  std::vector<mp_limb_t> modulus_, mu_, nu_;  // N, -1/N mod B^n and floor(B^2n / N).
  std::vector<std::vector<int>> tasks_;       // Of each thread.
  std::vector<Workspace> spaces_;             // Likewise.
  std::vector<Buffer> shared_{6};             // What one phase leaves for the next.
};

}  // namespace ecsm::studies::arruda
