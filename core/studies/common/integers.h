// Between fixed words and GMP's integers.
#pragma once

#include <gmpxx.h>

#include <span>

#include "common/group.h"

namespace ecsm::studies {

inline mpz_class IntegerOf(std::span<const uint64_t> words) {
  mpz_class x;
  mpz_import(x.get_mpz_t(), words.size(), -1, sizeof words[0], 0, 0, words.data());
  return x;
}

// The low words of x in two's complement.
inline void WriteWords(const mpz_class& x, std::span<uint64_t> words) {
  const auto size = static_cast<mp_size_t>(words.size());
  for (mp_size_t i = 0; i < size; ++i) words[i] = mpz_getlimbn(x.get_mpz_t(), i);
  if (x < 0) mpn_neg(words.data(), words.data(), size);
}

inline Number NumberOf(const mpz_class& x) {
  Number number;
  WriteWords(x, number);
  return number;
}

inline int BitLength(const mpz_class& x) {
  return static_cast<int>(mpz_sizeinbase(x.get_mpz_t(), 2));
}

// In [0, modulus), whatever the sign of x.
inline mpz_class Modulo(const mpz_class& x, const mpz_class& modulus) {
  mpz_class remainder;
  mpz_mod(remainder.get_mpz_t(), x.get_mpz_t(), modulus.get_mpz_t());
  return remainder;
}

// 0 if there is none.
inline mpz_class InverseModulo(const mpz_class& x, const mpz_class& modulus) {
  mpz_class inverse;
  return mpz_invert(inverse.get_mpz_t(), x.get_mpz_t(), modulus.get_mpz_t()) != 0 ? inverse : 0;
}

// Numbers in [1, modulus), the same in every run.
class RandomResidues {
 public:
  explicit RandomResidues(const mpz_class& modulus) : count_(modulus - 1) {}
  mpz_class operator()() { return random_.get_z_range(count_) + 1; }

 private:
  mpz_class count_;
  gmp_randclass random_{gmp_randinit_default};
};

}  // namespace ecsm::studies
