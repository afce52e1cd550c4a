// The primes and the irreducible polynomials of the NIST fields (SP 800-186).
#pragma once

#include <array>

#include "field/uint.h"

namespace ecsm::inline ECSM_TARGET {

// sign * 2^exponent.
struct Term {
  int sign;
  int exponent;
};

// A prime that is a short sum of terms, the highest first.
template <Term... kTermList>
struct SparsePrime {
  static constexpr std::array kTerms = {kTermList...};
  static constexpr auto kValue = [] {
    using Int = Uint<WordsFor(kTerms[0].exponent)>;
    Int sum{};
    for (const Term term : kTerms) {
      const Int power = Int::Of(1) << term.exponent;
      sum = term.sign > 0 ? sum + power : sum - power;
    }
    return sum;
  }();
};

struct P192Prime : SparsePrime<Term{1, 192}, Term{-1, 64}, Term{-1, 0}> {};
struct P224Prime : SparsePrime<Term{1, 224}, Term{-1, 96}, Term{1, 0}> {};
struct P256Prime
    : SparsePrime<Term{1, 256}, Term{-1, 224}, Term{1, 192}, Term{1, 96}, Term{-1, 0}> {};
struct P384Prime
    : SparsePrime<Term{1, 384}, Term{-1, 128}, Term{-1, 96}, Term{1, 32}, Term{-1, 0}> {};
struct P521Prime : SparsePrime<Term{1, 521}, Term{-1, 0}> {};

// x^degree plus the given lower powers of x, the highest first.
template <int kDegreeOfPolynomial, int... kExponents>
struct Polynomial {
  static constexpr int kDegree = kDegreeOfPolynomial;
  static constexpr std::array kTail = {kExponents...};
};

struct Polynomial163 : Polynomial<163, 7, 6, 3, 0> {};
struct Polynomial233 : Polynomial<233, 74, 0> {};
struct Polynomial283 : Polynomial<283, 12, 7, 5, 0> {};
struct Polynomial409 : Polynomial<409, 87, 0> {};
struct Polynomial571 : Polynomial<571, 10, 5, 2, 0> {};

}  // namespace ecsm::inline ECSM_TARGET
