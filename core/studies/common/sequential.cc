#include "common/sequential.h"

#include <cstdlib>

#include "field/uint.h"

namespace ecsm::studies {
namespace {

// From here up, the mixed additions repay the inversion that makes a table affine.
constexpr size_t kDigitsForAffineTable = 200;

void TabulateOddMultiples(const Group& group, std::span<Point> table) {
  Point twice;
  group.Shift(twice, table[0], 1);
  for (size_t j = 1; j < table.size(); ++j) {
    table[j] = twice;
    group.Add(table[j], table[j - 1], false);
  }
}

}  // namespace

Digits Recode(const Number& k, int low, int high, int width) {
  const int length = high - low;
  Digits digits(width == kBinary ? length : length + 1);
  int carry = 0;
  for (int i = 0; i < std::ssize(digits);) {
    const int count = std::min(width, length - i);
    const int window = carry + (count > 0 ? static_cast<int>(ExtractBits(k, low + i, count)) : 0);
    if (window % 2 == 0) {
      ++i;
      continue;
    }
    carry = width == kBinary ? 0 : window >> (width - 1);
    digits[i] = static_cast<int8_t>(window - (carry << width));
    i += width;
  }
  return digits;
}

Point MulDigits(const StudyCurve& curve, std::span<const int8_t> digits, int width,
                const Point& p) {
  const Group& group = *curve.group;
  std::array<Point, kMaxTablePoints> points;
  const std::span table(points.data(), TableSize(width));
  table[0] = p;
  if (table.size() > 1) {
    curve.tau ? TauNaf::Tabulate(group, table) : TabulateOddMultiples(group, table);
    if (digits.size() >= kDigitsForAffineTable) group.Normalize(table.subspan(1));
  }

  Point sum = group.Neutral();
  int shifts = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    ++shifts;
    if (*digit == 0) continue;
    group.Shift(sum, sum, std::exchange(shifts, 0));
    group.Add(sum, table[std::abs(*digit) / 2], *digit < 0);
  }
  group.Shift(sum, sum, shifts);
  return sum;
}

}  // namespace ecsm::studies
