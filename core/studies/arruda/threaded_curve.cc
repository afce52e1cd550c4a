#include "arruda/threaded_curve.h"

#include "common/group_of.h"
#include "common/sequential.h"
#include "curve/jacobian.h"
#include "field/moduli.h"

namespace ecsm::studies::arruda {
namespace {

// The core's formulas pass a field no context, so each multiplication leaves it here.
struct Context {
  Multiplier* multiplier;
  Crew* crew;
};
thread_local Context context;

// The field interface of field/prime_field.h. Sums are modulo the multiplier's N.
class Element {
 public:
  using Lanes = OneLane;
  using Int = Uint<std::tuple_size_v<Number>>;
  using Words = Number;

  static Element FromWords(const Words& x) { return Of(IntegerOf(x)); }
  static Element One() { return Of(1); }
  Words ToWords() const { return NumberOf(Value()); }

  friend ECSM_NOINLINE Element operator*(const Element& a, const Element& b) {
    Element product{};
    context.multiplier->Multiply(product.limbs(), a.limbs(), b.limbs(), *context.crew);
    return product;
  }
  friend Element Square(const Element& a) { return a * a; }

  friend ECSM_NOINLINE Element operator+(Element a, const Element& b) {
    const LimbView modulus = context.multiplier->modulus();
    if (mpn_add_n(a.data(), a.data(), b.data(), ssize(modulus)) != 0 ||
        mpn_cmp(a.data(), modulus.data(), ssize(modulus)) >= 0) {
      SubtractFrom(a.limbs(), modulus);
    }
    return a;
  }

  friend ECSM_NOINLINE Element operator-(Element a, const Element& b) {
    const LimbView modulus = context.multiplier->modulus();
    if (mpn_sub_n(a.data(), a.data(), b.data(), ssize(modulus)) != 0) AddTo(a.limbs(), modulus);
    return a;
  }
  friend Element operator-(const Element& a) { return Element{} - a; }

  friend Element Half(Element a) {
    const LimbView modulus = context.multiplier->modulus();
    const mp_limb_t carry =
        mpn_cnd_add_n(a.limbs_[0] & 1, a.data(), a.data(), modulus.data(), ssize(modulus));
    mpn_rshift(a.data(), a.data(), ssize(modulus), 1);
    a.limbs().back() |= carry << 63;
    return a;
  }

  friend Mask IsZero(const Element& a) {
    mpz_t view;
    mpz_roinit_n(view, a.data(), ssize(a.limbs()));
    return Mask::FromLowBit(mpz_divisible_p(view, prime().get_mpz_t()) != 0 ? 1 : 0);
  }

  friend Element Invert(const Element& a) { return Of(InverseModulo(a.Value(), prime())); }

 private:
  static const mpz_class& prime() { return context.multiplier->given_modulus(); }
  static Element Of(const mpz_class& x) {
    Element element{};
    context.multiplier->Encode(element.limbs(), x);
    return element;
  }
  mpz_class Value() const { return context.multiplier->Decode(limbs()); }

  mp_limb_t* data() { return limbs_.data(); }
  const mp_limb_t* data() const { return limbs_.data(); }
  Limbs limbs() { return {data(), context.multiplier->size()}; }
  LimbView limbs() const { return {data(), context.multiplier->size()}; }

  std::array<mp_limb_t, 12> limbs_;  // P-521 in four blocks.
};

// All that the Jacobian formulas ask of a curve.
struct AnyNistPrimeCurve {
  static constexpr Family kFamily = Family::kPrime;
  static constexpr int kA = -3;
};

constexpr FastGroup<JacobianGroup<AnyNistPrimeCurve, Element>> kThreadedGroup;

mpz_class PrimeOf(CurveId id) {
  return id == CurveId::kP384 ? IntegerOf(P384Prime::kValue.words)
                              : IntegerOf(P521Prime::kValue.words);
}

}  // namespace

ThreadedCurve::ThreadedCurve(CurveId id, const Method& method, Crew& crew)
    : curve_(id), multiplier_(PrimeOf(id), method), crew_(crew) {
  curve_.group = &kThreadedGroup;
}

Coordinates ThreadedCurve::Multiply(const Number& k, const Coordinates& p) {
  context = {&multiplier_, &crew_};
  return MulByNaf(curve_, k, 5, curve_.group->Import(p));
}

}  // namespace ecsm::studies::arruda
