// Fields of a few bits, written the obvious way, with the interface of field/prime_field.h.
#pragma once

#include "field/moduli.h"

namespace ecsm::test {

template <typename F, typename ModulusType>
struct TinyField {  // NOLINT(bugprone-crtp-constructor-accessibility): it must be an aggregate
  using Modulus = ModulusType;
  using Lanes = OneLane;
  using Int = Uint<1>;
  using Words = Lanes::Integer<1>;
  static constexpr int kWords = 1;

  static constexpr F Of(uint64_t value) { return {{value}}; }
  static constexpr F Constant(const Int& x) { return Of(x[0]); }
  static constexpr F Zero() { return Of(0); }
  static constexpr F One() { return Of(1); }
  static F FromWords(const Words& x) { return Of(x[0]); }
  Words ToWords() const { return {value}; }
  Words UnreducedWords() const { return {value}; }

  friend F Square(const F& a) { return a * a; }
  friend Mask IsZero(const F& a) { return Mask::IsZero(a.value); }
  friend F Invert(const F& a) {
    static const auto kInverses = [] {
      std::array<F, F::kSize> inverses{};
      for (uint64_t i = 0; i < F::kSize; ++i) {
        for (uint64_t j = 0; j < F::kSize; ++j) {
          if ((Of(i) * Of(j)).value == 1) inverses[i] = Of(j);
        }
      }
      return inverses;
    }();
    return kInverses.at(a.value);
  }

  uint64_t value;
};

template <uint64_t kP>
struct TinyPrime {
  static constexpr auto kValue = Uint<1>::Of(kP);
};

template <uint64_t kP>
struct TinyPrimeField : TinyField<TinyPrimeField<kP>, TinyPrime<kP>> {
  using F = TinyPrimeField;
  static constexpr uint64_t kSize = kP;

  friend F operator+(const F& a, const F& b) { return F::Of((a.value + b.value) % kP); }
  friend F operator-(const F& a) { return F::Of((kP - a.value) % kP); }
  friend F operator-(const F& a, const F& b) { return a + -b; }
  friend F operator*(const F& a, const F& b) { return F::Of(a.value * b.value % kP); }
  friend F Half(const F& a) { return a * F::Of((kP + 1) / 2); }
};

// Modulo x^kDegree + x^kMiddle + 1.
template <int kDegree, int kMiddle>
struct TinyBinaryField
    : TinyField<TinyBinaryField<kDegree, kMiddle>, Polynomial<kDegree, kMiddle, 0>> {
  using F = TinyBinaryField;
  static constexpr int kBits = kDegree;
  static constexpr uint64_t kSize = 1 << kDegree;

  friend F operator+(const F& a, const F& b) { return F::Of(a.value ^ b.value); }
  friend F operator*(const F& a, const F& b) {
    uint64_t product = 0;
    ECSM_UNROLL
    for (int i = 0; i < kDegree; ++i) product ^= a.value * (b.value & 1 << i);
    for (int round = 0; round < 2; ++round) {
      const uint64_t top = product >> kDegree;
      product = product % kSize ^ top ^ top << kMiddle;
    }
    return F::Of(product);
  }
  friend F SquareTimes(F a, int count) {
    for (int i = 0; i < count; ++i) a = a * a;
    return a;
  }
  friend void SquareEach(F& a, F& b, F& c, int count) {
    for (F* each : {&a, &b, &c}) *each = SquareTimes(*each, count);
  }
};

}  // namespace ecsm::test
