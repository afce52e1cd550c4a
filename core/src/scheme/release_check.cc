#include "scheme/release_check.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "scheme/nonce.h"

namespace ecsm {
namespace {

// A random coefficient is a sum of kDigits powers of two below 2^kRandomBits, each with one of two
// signs, of which no two are neighbours. So each choice is a non-adjacent form: none is 0, and no
// two are the same number. Nor are they congruent, being far below any order. There are
// (44 choose 7) 2^7 = 1.14 * 2^32 choices, for 7 additions and doublings that all rows share.
constexpr int kDigits = 7;
constexpr int kPlaces = 44;
constexpr int kRandomBits = kPlaces + kDigits - 1;
using Draw = std::array<uint32_t, kDigits>;

// Floyd's sampling. Its remainders favour no choice by more than 1 in 10^6.
std::array<Addend, kDigits> DigitsOf(const Draw& draw) {
  uint64_t places = 0;
  for (int i = 0; i < kDigits; ++i) {
    const int last = kPlaces - kDigits + i;
    const uint64_t place = uint64_t{1} << draw[i] / 2 % (last + 1);
    places |= (places & place) == 0 ? place : uint64_t{1} << last;
  }
  std::array<Addend, kDigits> digits;
  for (int i = 0; i < kDigits; ++i, places &= places - 1) {
    digits[i] = {0, static_cast<uint8_t>(std::countr_zero(places) + i), draw[i] % 2 == 1};
  }
  return digits;
}

// t, where the coefficients are fixed. A broken table entry or selection spoils the same digit of R
// and of W, by amounts within a factor of 2^9 of each other. The left side scales that by 11 at
// most, with the cofactor, so 2^t times W's error is always the larger.
constexpr int kFixedBits = 13;

// In one lane: each R, a key and W.
constexpr size_t kMaxRows = kMaxProducts + 2;

constexpr ColumnSet First(size_t count) { return ~ColumnSet{0} >> (kMaxProducts - count); }

// Both are prime to the size of every group, so any one wrong point shows.
constexpr Addend kOnce[] = {{0, 0, false}};
constexpr Addend kThrice[] = {{0, 1, false}, {0, 0, false}};

}  // namespace

// The equation at the top of the header, for several columns of claims side by side. The claims of
// a row share their coefficient. The sum starts from W, which depends on every k of its column, so
// it meets no equal or opposite points however the nonces repeat.
class ReleaseCheck::Equation {
 public:
  Equation(const Context& context, size_t columns, int t) : context_(context), t_(t) {
    while (products_.size() < columns) products_.Add().k = {1};
  }

  // Adds claim_in(column) times the sum of the digits, each of which is below 2^t.
  void AddRow(std::span<const Addend> digits, const auto& claim_in) {
    Number parts[2] = {};
    for (const Addend& digit : digits) {
      parts[digit.negative ? 1 : 0][digit.shift / 64] |= uint64_t{1} << digit.shift % 64;
      addends_[addend_count_++] = {rows_, digit.shift, digit.negative};
    }
    Number& z = parts[0];
    if (z.Subtract(parts[1]) != 0) z.Add(Number{context_.functions.order});
    for (size_t column = 0; column < products_.size(); ++column) {
      const Claim& claim = claim_in(column);
      context_.functions.mul_add(z.words, claim.k, products_[column].k, products_[column].k);
      points_[rows_ * products_.size() + column] = &claim.point;
    }
    ++rows_;
  }

  // In: the digits of some row end at 2^0.
  ColumnSet Holds() {
    const size_t columns = products_.size();
    const Words scale = InversePowerOfTwo(context_, t_);
    for (Product& w : products_.all()) context_.functions.mul_add(scale, w.k, {}, w.k);
    context_.Multiply(ProductKind::kGenerator, products_.all());

    ColumnSet on_curve = 0;
    for (size_t column = 0; column < columns; ++column) {
      w_[column] = RevealPoint(products_[column]);
      points_[rows_ * columns + column] = &w_[column];
      on_curve |= ColumnSet{products_[column].ok} << column;
    }
    addends_[addend_count_++] = {rows_, static_cast<uint8_t>(t_), true};
    Addend sorted[kMaxAddends];
    SortHighestFirst(sorted);
    return on_curve & context_.sums().cancel_generator({{points_, (rows_ + 1) * columns}, columns},
                                                       {sorted, addend_count_});
  }

 private:
  static constexpr size_t kMaxAddends = kMaxRows * kDigits;

  // By counting, and stably.
  void SortHighestFirst(Addend* sorted) const {
    const std::span addends(addends_, addend_count_);
    std::array<uint16_t, kRandomBits + 1> next{};
    for (const Addend& addend : addends) ++next[t_ - addend.shift];
    std::exclusive_scan(next.begin(), next.begin() + t_ + 1, next.begin(), uint16_t{0});
    for (const Addend& addend : addends) sorted[next[t_ - addend.shift]++] = addend;
  }

  const Context& context_;
  const int t_;
  Batch<Product> products_;  // Of W, one to a column.
  PlainPoint w_[kMaxProducts];
  const PlainPoint* points_[3 * kMaxProducts];  // Three full rows, or many short ones.
  uint8_t rows_ = 0;
  Addend addends_[kMaxAddends];
  size_t addend_count_ = 0;
};

PlainPoint RevealPoint(Product& product) {
  MarkPublic(&product.x, sizeof product.x);
  MarkPublic(&product.y, sizeof product.y);
  return {product.x, product.y};
}

ECSM_WIPED_BY_CALLER bool AgreeBarringFaults(const Words& a, const Words& b) {
  // Public: they differ only after a fault.
  return Declassify((Number{a} ^ Number{b}).IsZero());
}

// By halving. The words have room for twice any order.
Words InversePowerOfTwo(const Context& context, int count) {
  Number x = Number::Of(1);
  for (int i = 0; i < count; ++i)
    x = (x[0] % 2 == 0 ? x : x + Number{context.functions.order}) >> 1;
  return x.words;
}

// The doublings and the product of one sum cost about as much as two vectors of products.
bool ReleaseCheck::Combines(const Context& context, size_t count) {
  return count > 2 * context.sums().lanes;
}

void ReleaseCheck::Add(SignOp& op, const Claim& nonce, const Claim* key) {
  Item& item = items_.Add();
  item.op = &op;
  item.nonce = nonce;
  item.key = key;
}

// Each signature by itself: R + 3 A, or 4 R if it has no public key. R comes last, so that no
// choice of key makes two points of the sum meet.
ECSM_NOINLINE void ReleaseCheck::Finish() {
  if (items_.size() == 0 || (combined_ && AllHold())) return;
  const CalleeWiper wiper;
  Equation each(context_, items_.size(), kFixedBits);
  each.AddRow(kThrice, [&](size_t i) -> const Claim& {
    return items_[i].key != nullptr ? *items_[i].key : items_[i].nonce;
  });
  each.AddRow(kOnce, [&](size_t i) -> const Claim& { return items_[i].nonce; });
  const ColumnSet holds = each.Holds();
  for (size_t i = 0; i < items_.size(); ++i) {
    if ((holds >> i & 1) == 0) items_[i].op->status = kFailedCheck;
  }
}

// One sum to a lane. False too if there is no randomness, which these signatures must not need.
ECSM_NOINLINE bool ReleaseCheck::AllHold() {
  const CalleeWiper wiper;
  const size_t lanes = context_.sums().lanes;
  const size_t rows = (items_.size() + lanes - 1) / lanes;
  Draw draws[kMaxProducts];
  const std::span random(reinterpret_cast<uint8_t*>(draws), rows * sizeof(Draw));
  if (!FillSecretRandom(random)) return false;
  // Public: the signatures were fixed before these were drawn.
  MarkPublic(random.data(), random.size());

  Equation together(context_, lanes, kRandomBits);
  for (size_t row = 0; row < rows; ++row) {
    together.AddRow(DigitsOf(draws[row]), [&](size_t lane) -> const Claim& {
      return items_[std::min(row * lanes + lane, items_.size() - 1)].nonce;
    });
  }
  // An Ed25519 key may be wrong by a point of small order, so no two keys share a sum.
  together.AddRow(kOnce, [&](size_t lane) -> const Claim& {
    return lane < keys_.size() ? keys_[lane] : items_[0].nonce;
  });
  if (together.Holds() != First(lanes)) return false;
  if (keys_.size() <= lanes) return true;

  Equation other_keys(context_, keys_.size() - lanes, kFixedBits);
  other_keys.AddRow(kOnce, [&](size_t i) -> const Claim& { return keys_[lanes + i]; });
  return other_keys.Holds() == First(keys_.size() - lanes);
}

}  // namespace ecsm
