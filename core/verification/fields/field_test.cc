// Every field on every target against OpenSSL's integers and polynomials, with limb bounds
// asserted.
#include <gtest/gtest.h>

#include "fields/probe.h"
#include "harness/random_numbers.h"
#include "kernels/kernel_set.h"
#include "oracle.h"
#include "scheme/numbers.h"

namespace ecsm::test {

using Probes = const std::span<const FieldProbe>;
extern Probes probes_portable, probes_emulated, probes_adx, probes_avx2, probes_ifma, probes_pmull;

namespace {

struct Field {
  std::string target;
  std::optional<Backend> backend;  // What the processor must have.
  FieldProbe probe;

  friend std::ostream& operator<<(std::ostream& out, const Field& field) {
    return out << field.probe.name << "_" << field.target;
  }
};

std::vector<Field> AllFields() {
  std::vector<Field> fields;
  const auto add = [&](const char* target, std::optional<Backend> backend, Probes probes) {
    for (const FieldProbe& probe : probes) fields.push_back({target, backend, probe});
  };
  add("portable", std::nullopt, probes_portable);
#if defined(__x86_64__)
  add("emulated", std::nullopt, probes_emulated);
  add("adx", Backend::kAdx, probes_adx);
  add("avx2", Backend::kAvx2, probes_avx2);
  add("ifma", Backend::kIfma, probes_ifma);
#elif defined(__aarch64__)
  add("pmull", Backend::kArm64, probes_pmull);
#endif
  return fields;
}

bool ProcessorRuns(const Field& field) {
  if (!field.backend) return true;
  const bool needs_clmul = field.probe.binary && field.backend != Backend::kAdx;
  return std::ranges::any_of(UnitsFor(*field.backend), [&](const Unit* unit) {
    return unit->backend == field.backend && (unit->needs_clmul || !needs_clmul);
  });
}

Big ToBig(const Words& words) {
  Bytes bytes(kMaxElementBytes);
  ToBigEndian(words, bytes);
  return Big(bytes);
}

Words ToWords(const Big& value) { return FromBigEndian(value.ToBytes(kMaxElementBytes)); }

class Fields : public testing::TestWithParam<Field> {
 protected:
  // Made of long runs, or next to 0 or the modulus: as it stands, or as the field will keep it.
  Words Element() {
    const Words runs = random_.Runs(BN_num_bits(modulus_.get()) - (probe_.binary ? 1 : 0));
    const auto small = static_cast<int64_t>(random_() % 5);
    if (probe_.binary) return random_() % 8 == 0 ? ToWords(small) : runs;
    const Big value = random_() % 8 == 0 ? small - 2 : ToBig(runs);
    return ToWords((random_() % 2 == 0 ? value : value * radix_inverse_) % modulus_);
  }

  Words Times(const Words& a, const Words& b) const {
    if (!probe_.binary) return ToWords(ToBig(a) * ToBig(b) % modulus_);
    const std::shared_ptr<BIGNUM> product(BN_new(), BN_free);
    BN_GF2m_mod_mul(product.get(), ToBig(a).get(), ToBig(b).get(), modulus_.get(), scratch_.get());
    return ToWords(Big::Of(product.get()));
  }

  // The first output that is wrong, or nothing.
  std::string_view Mistake(const FieldCase& c) const {
    if (c.product != Times(c.a, c.b)) return "product";
    if (c.square != Times(c.a, c.a)) return "square";
    if ((c.a == Words{} ? c.inverse : Times(c.a, c.inverse)) != Words{1}) return "inverse";
    if (c.equal != (c.a == c.b)) return "equality";
    if (probe_.binary) return c.sum == (Number{c.a} ^ Number{c.b}).words ? "" : "sum";
    const Big a = ToBig(c.a);
    const Big b = ToBig(c.b);
    if (c.sum != ToWords((a + b) % modulus_)) return "sum";
    if (c.difference != ToWords((a - b) % modulus_)) return "difference";
    const Big s = a * a;
    if (c.of_products != ToWords((Big(0) - (a * b * 2 + s) * (s + 1) - s * 2) % modulus_)) {
      return "sum of products";
    }
    if (c.less_square != ToWords(((a - b) * (b - a) - s) % modulus_)) return "less a square";
    if (c.less_product != ToWords((s - a * b * 2) % modulus_)) return "less a product";
    return c.loose_product == ToWords((a - b * 3) * (a * 2 + b) % modulus_) ? "" : "loose product";
  }

  const FieldProbe& probe_ = GetParam().probe;
  const Big modulus_ = ToBig(probe_.modulus);
  const Big radix_inverse_ = InverseModulo(Big(1) << probe_.radix_bits, modulus_);
  const std::shared_ptr<BN_CTX> scratch_{BN_CTX_new(), BN_CTX_free};
  RandomNumbers random_;
};

TEST_P(Fields, AgreeWithOpenSsl) {
  if (!ProcessorRuns(GetParam())) GTEST_SKIP() << "This processor cannot run the field.";
  std::vector<FieldCase> cases(2000);
  for (FieldCase& c : cases) {
    c.a = Element();
    c.b = random_() % 16 == 0 ? c.a : Element();
  }
  // Their products are small, and a field that reduces loosely keeps them just above the modulus.
  for (int i = 0; i < 100 && !probe_.binary; ++i) {
    cases[i].a = ToWords(modulus_ - 1 - i / 10);
    cases[i].b = ToWords(modulus_ - 1 - i % 10);
  }
  probe_.evaluate(cases);
  for (const FieldCase& c : cases) {
    ASSERT_EQ(Mistake(c), "") << testing::PrintToString(std::pair(c.a, c.b));
  }
  cases[0].square[0] ^= 1;
  EXPECT_EQ(Mistake(cases[0]), "square") << "a planted mistake went unnoticed";
}

INSTANTIATE_TEST_SUITE_P(, Fields, testing::ValuesIn(AllFields()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ecsm::test
