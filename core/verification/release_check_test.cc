// Faults aimed at the check before release: some cancel in a careless sum, and some come back when
// a product is made again.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "harness/planted.h"
#include "harness/requests.h"
#include "harness/unit_test.h"
#include "kernels/kernel_set.h"
#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm::test {
namespace {

using Places = std::set<size_t>;

// Deterministic signatures, each of its own message, by keys that take turns.
class Signers {
 public:
  Signers(const Subject& subject, size_t count, size_t key_count, bool stored)
      : subject_(subject), ops_(count) {
    for (size_t i = 0; i < key_count; ++i) {
      keys_.push_back(KeyFromSeed(subject.curve, i + 1));
      public_keys_.push_back(*subject.engine.DerivePublicKey(keys_.back()));
    }
    for (size_t i = 0; i < count; ++i) messages_.push_back(std::to_string(i));
    for (size_t i = 0; i < count; ++i)
      ops_[i] = SignRequest(keys_[i % key_count], messages_[i], true);
    RunOn(subject, ops_);
    unchecked_ = ops_;
    for (size_t i = 0; i < count; ++i) {
      ops_[i].check = true;
      if (stored) ops_[i].check_against = &public_keys_[i % key_count];
    }
  }

  PrivateKey& key(size_t i) { return keys_[i]; }
  PublicKey& public_key(size_t i) { return public_keys_[i]; }

  // Signs. Whatever is released must be right.
  Places Withheld(const Seams& seams = {}) {
    const ScopedSeams scope(seams);
    RunOn(subject_, ops_);
    Places withheld;
    for (size_t i = 0; i < ops_.size(); ++i) {
      if (ops_[i].status.code == Status::Code::kInternal) withheld.insert(i);
      const ByteView right = withheld.contains(i) ? ByteView() : unchecked_[i].signature.view();
      EXPECT_TRUE(std::ranges::equal(ops_[i].signature.view(), right)) << "signature " << i;
    }
    return withheld;
  }

 private:
  const Subject& subject_;
  std::vector<PrivateKey> keys_;
  std::vector<PublicKey> public_keys_;
  std::vector<std::string> messages_;
  std::vector<SignOp> ops_, unchecked_;
};

// Adds offsets[i] to the scalar of product i, in the signing only, and leaves no trace in k.
Seams WithOffsets(const CurveFunctions& functions, const std::map<size_t, int>& offsets) {
  return {.kernel = [&functions, left = offsets](const Kernel& kernel, std::span<Product> products,
                                                 Team& team) mutable {
    const std::vector<Product> before(products.begin(), products.end());
    for (const auto& [i, offset] : std::exchange(left, {})) {
      const Number step = Number::Of(std::abs(offset));
      const Number addend = offset < 0 ? Number{functions.order} - step : step;
      functions.mul_add({1}, addend.words, products[i].k, products[i].k);
    }
    kernel.multiply(products, team);
    for (size_t i = 0; i < products.size(); ++i) products[i].k = before[i].k;
  }};
}

// (-x, -y), which on Ed25519 is the point plus the one of order 2.
void AddOrderTwo(Product& product) {
  constexpr Number kPrime = (Number::Of(1) << 255) - Number::Of(19);
  product.x = (kPrime - Number{product.x}).words;
  product.y = (kPrime - Number{product.y}).words;
  product.y_bit ^= 1;
}

class CheckBeforeRelease : public UnitTest {
 protected:
  // Calls test(subject, lanes) for each way to sign on one thread.
  static void OnOneThread(const auto& test, const Unit& on = unit()) {
    for (const Subject& subject : SecretSubjects(on)) {
      if (subject.operation != Operation::kSign || subject.threads > 1) continue;
      SCOPED_TRACE(subject.Name());
      test(subject, static_cast<size_t>(subject.method.lanes));
    }
  }

  // Enough to be checked together, with the last row not full.
  static size_t Many(size_t lanes) { return 2 * lanes + 1; }
  static bool OnEd25519() { return unit().curve == Curve::kEd25519; }

  const KernelSet portable_{UnitsFor(Backend::kPortable)};
  const CurveFunctions& functions_ = portable_.functions(unit().curve);
};

TEST_P(CheckBeforeRelease, WithholdsOnlyTheSignatureWithAWrongPoint) {
  OnOneThread([&](const Subject& subject, size_t lanes) {
    for (const size_t count : {size_t{1}, Many(lanes)}) {
      for (const bool stored : {false, true}) {
        Signers signers(subject, count, 1, stored);
        for (const size_t bad : Places{0, count / 2, count - 1}) {
          EXPECT_EQ(signers.Withheld(WithOffsets(functions_, {{bad, 32}})), Places{bad});
        }
      }
    }
  });
}

TEST_P(CheckBeforeRelease, SeesTwoFaultsThatCancelInAPlainSum) {
  OnOneThread([&](const Subject& subject, size_t lanes) {
    Signers signers(subject, Many(lanes), 1, true);
    for (const size_t other : {size_t{1}, lanes}) {
      EXPECT_EQ(signers.Withheld(WithOffsets(functions_, {{0, 32}, {other, -32}})),
                (Places{0, other}));
    }
  });
}

TEST_P(CheckBeforeRelease, SeesAFaultThatComesBackInEveryProduct) {
  const auto doubled = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
    const std::vector<Product> before(products.begin(), products.end());
    for (Product& product : products) functions_.mul_add({2}, product.k, {}, product.k);
    kernel.multiply(products, team);
    for (size_t i = 0; i < products.size(); ++i) products[i].k = before[i].k;
  };
  OnOneThread([&](const Subject& subject, size_t lanes) {
    for (const size_t count : {size_t{1}, Many(lanes)}) {
      Signers signers(subject, count, 1, false);
      EXPECT_EQ(signers.Withheld({.kernel = WithWrongDigit}).size(), count);
      EXPECT_EQ(signers.Withheld({.kernel = doubled}).size(), count);
    }
  });
}

// As from one broken row of a table, which spoils each product by what its own digit is.
TEST_P(CheckBeforeRelease, SeesAFaultThatComesBackSmaller) {
  OnOneThread([&](const Subject& subject, size_t /*lanes*/) {
    for (const bool stored : {false, true}) {
      Signers signers(subject, 1, 1, stored);
      for (int ratio = 1; ratio <= 512; ratio *= 2) {
        const auto spoiled = [&, offset = ratio](const Kernel& kernel, std::span<Product> products,
                                                 Team& team) mutable {
          WithOffsets(functions_, {{0, std::exchange(offset, 1)}}).kernel(kernel, products, team);
        };
        EXPECT_EQ(signers.Withheld({.kernel = spoiled}), Places{0}) << ratio;
      }
    }
  });
}

TEST_P(CheckBeforeRelease, SeesAPublicKeyThatIsNotTheSigners) {
  OnOneThread([&](const Subject& subject, size_t lanes) {
    // The first key has a place in the sum of the nonces, and the last has none.
    for (const size_t bad : {size_t{0}, Many(lanes) - 1}) {
      Signers signers(subject, Many(lanes), Many(lanes), true);
      signers.public_key(bad) = signers.public_key(1);
      EXPECT_EQ(signers.Withheld(), Places{bad});
    }
  });
}

TEST_P(CheckBeforeRelease, NeedsNoRandomness) {
  OnOneThread([&](const Subject& subject, size_t lanes) {
    Signers signers(subject, Many(lanes), 1, true);
    Seams seams = WithOffsets(functions_, {{0, 32}, {lanes, -32}});
    seams.random = [](auto /*bytes*/) { return false; };
    EXPECT_EQ(signers.Withheld(seams), (Places{0, lanes}));
  });
}

// A sum that went wrong would only slow the check, which no other test would notice.
TEST_P(CheckBeforeRelease, TakesOneVectorOfProductsForAGoodBatch) {
  OnOneThread([&](const Subject& subject, size_t lanes) {
    // Its check runs on another unit's kernel, which is not counted.
    if (subject.method.strategy == Strategy::kTwoWay) return;
    size_t count = 0;
    const auto counting = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
      count += products.size();
      kernel.multiply(products, team);
    };
    Signers signers(subject, Engine::kFullBatch, lanes, true);
    EXPECT_EQ(signers.Withheld({.kernel = counting}), Places{});
    EXPECT_EQ(std::exchange(count, 0), Engine::kFullBatch + lanes);

    const ScopedSeams seams({.kernel = counting});
    std::vector repeated(Many(lanes), SignRequest(signers.key(0), "m", true));
    for (SignOp& op : repeated) op.check = true;
    RunOn(subject, repeated);
    EXPECT_EQ(count, Many(lanes) + lanes);
  });
}

// The chance of a miss rests on this: seven signed digits in fifty places, no two side by side.
TEST_P(CheckBeforeRelease, DrawsCoefficientsFromEveryPlaceAndSign) {
  if (unit().sums == nullptr) return;
  static std::map<int, std::set<int>> shifts_of_row;
  static std::set<std::pair<int, bool>> seen;
  seen.clear();
  SumFunctions sums = *unit().sums;
  sums.cancel_generator = [](PointRows points, std::span<const Addend> addends) {
    for (const Addend& addend : addends) {
      if (addend.row + size_t{2} >= points.rows()) continue;  // The keys and W.
      shifts_of_row[addend.row].insert(addend.shift);
      seen.emplace(addend.shift, addend.negative);
    }
    for (const auto& [row, shifts] : std::exchange(shifts_of_row, {})) {
      EXPECT_EQ(shifts.size(), 7);
      for (const int shift : shifts) EXPECT_FALSE(shifts.contains(shift + 1));
    }
    return unit().sums->cancel_generator(points, addends);
  };
  Unit watched = unit();
  watched.sums = &sums;
  OnOneThread(
      [&](const Subject& subject, size_t lanes) {
        if (lanes != sums.lanes) return;
        Signers signers(subject, Engine::kFullBatch, 1, false);
        // A batch shows a given digit with a chance above 0.4.
        for (int round = 0; round < 100 && seen.size() < 100; ++round) {
          EXPECT_EQ(signers.Withheld(), Places{});
        }
        ASSERT_EQ(seen.size(), 100);
        EXPECT_EQ(seen.rbegin()->first, 49);
      },
      watched);
}

// With these, a sum in another order would add equal or opposite points.
TEST_P(CheckBeforeRelease, PassesKeysThatAreSmallFractions) {
  if (Info(unit().curve).form != CurveForm::kWeierstrass) return;
  const Number order{functions_.order};
  OnOneThread([&](const Subject& subject, size_t lanes) {
    for (const Number& d : {Number::Of(1), order - Number::Of(1), order >> 1}) {
      const PrivateKey key = KeyMaker::Private(subject.curve, d.words);
      const PublicKey public_key = *subject.engine.DerivePublicKey(key);
      std::vector ops(Many(lanes), SignRequest(key, "m", true));
      for (SignOp& op : ops) op.check_against = &public_key;
      RunOn(subject, ops);
      for (const SignOp& op : ops) EXPECT_TRUE(op.status.ok());
    }
  });
}

TEST_P(CheckBeforeRelease, SeesAChangedPublicHalf) {
  if (!OnEd25519()) return;
  OnOneThread([&](const Subject& subject, size_t lanes) {
    for (const bool stored : {false, true}) {
      for (const Places& bad : {Places{0}, Places{0, lanes}, Places{lanes, 2 * lanes}}) {
        Signers signers(subject, Many(lanes), Many(lanes), stored);
        for (const size_t i : bad) {
          Product half{};
          LoadPoint(signers.public_key(i), half);
          AddOrderTwo(half);
          signers.public_key(i) = *subject.engine.ParsePublicKey(
              unit().curve, curve25519::EncodeEdwards(PlainPoint{half.x, half.y}));
          KeyMaker::SetPublicHalf(signers.key(i), signers.public_key(i));
        }
        EXPECT_EQ(signers.Withheld(), bad);
      }
      Signers lone(subject, 1, 2, stored);
      KeyMaker::SetPublicHalf(lone.key(0), lone.public_key(1));
      EXPECT_EQ(lone.Withheld(), Places{0});
    }
  });
}

TEST_P(CheckBeforeRelease, ReleasesNoPointWithAPartOfSmallOrder) {
  if (!OnEd25519()) return;
  const auto shifted = [](const Kernel& kernel, std::span<Product> products, Team& team) {
    kernel.multiply(products, team);
    std::ranges::for_each(products, AddOrderTwo);
  };
  OnOneThread([&](const Subject& subject, size_t lanes) {
    EXPECT_EQ(Signers(subject, 1, 1, false).Withheld({.kernel = shifted}), Places{0});
    // Here the part is multiplied away.
    EXPECT_EQ(Signers(subject, 4 * lanes, 1, false).Withheld({.kernel = shifted}), Places{});
  });

  // Now the fault comes after that.
  SumFunctions sums = *unit().sums;
  sums.times_eight = [](std::span<Product> products, Team& team) {
    unit().sums->times_eight(products, team);
    std::ranges::for_each(products, AddOrderTwo);
  };
  Unit faulty = unit();
  faulty.sums = &sums;
  OnOneThread(
      [&](const Subject& subject, size_t lanes) {
        if (lanes != sums.lanes) return;
        EXPECT_EQ(Signers(subject, 4 * lanes, 1, false).Withheld().size(), 4 * lanes);
      },
      faulty);
}

ECSM_ON_UNITS(CheckBeforeRelease, FastUnits());

}  // namespace
}  // namespace ecsm::test
