// Short sums of public points, side by side in the lanes, for the check before release.
#pragma once

#include <new>

#include "curve/coordinates.h"
#include "kernels/driver.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
class PublicSums {
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  using Complete = typename G::Complete;
  static constexpr bool kEdwards = requires { G::kD; };

 public:
  static constexpr SumFunctions Functions() {
    if constexpr (kEdwards) {
      return {Lanes::kCount, CancelGeneratorVartime, TimesEight, AreEightTimesVartime};
    } else {
      return {Lanes::kCount, CancelGeneratorVartime, nullptr, nullptr};
    }
  }

 private:
  // By Horner's rule.
  static ColumnSet CancelGeneratorVartime(PointRows points, std::span<const Addend> addends) {
    using Point = decltype(Import(points, 0, 0));
    auto* const rows =
        static_cast<Point*>(__builtin_alloca_with_align(points.rows() * sizeof(Point), 512));
    const MaskIn<G> every_lane = IsZero(F::Zero());
    return EachVector(points, [&](size_t first) {
      for (size_t i = 0; i < points.rows(); ++i) new (rows + i) Point(Import(points, i, first));
      const auto term = [&](const Addend& addend) ECSM_NOINLINE {
        Point point = rows[addend.row];
        if (addend.negative) G::NegateIf(every_lane, point);
        return point;
      };
      typename G::Fast sum = G::Lift(term(addends[0]));
      for (size_t i = 1; i < addends.size(); ++i) {
        G::Double(sum, addends[i - 1].shift - addends[i].shift);
        G::Add(sum, term(addends[i]));
      }
      // Where the fast formulas fail, Z becomes 0 and stays so.
      Complete total = G::ToComplete(sum);
      const MaskIn<G> sound = ~IsZero(G::Denominator(total));
      G::Add(total, G::ToComplete(Generator<G>()));
      if constexpr (kEdwards) {
        return sound & IsAt(total, F::Zero(), F::One());
      } else {
        return sound & IsZero(G::Denominator(total));
      }
    });
  }

  static void TimesEight(std::span<Product> products, Team& team) {
    MultiplySecrets<G>([](const Inputs<G>& in, Team& /*team*/) { return Eightfold(in.Point()); },
                       products, team);
  }

  static ColumnSet AreEightTimesVartime(PointRows points) {
    return EachVector(points, [&](size_t first) {
      return IsAt(Eightfold(Import(points, 1, first)), Gather(points, 0, first, &PlainPoint::x),
                  Gather(points, 0, first, &PlainPoint::y));
    });
  }

  static Complete Eightfold(const typename G::Affine& p) {
    Complete multiple = G::Lift(p);
    G::Double(multiple, 3);
    return multiple;
  }

  static ECSM_NOINLINE MaskIn<G> IsAt(const Complete& p, const F& x, const F& y) {
    return IsZero(G::Mul(x, p.z) - p.x) & IsZero(G::Mul(y, p.z) - p.y) & ~IsZero(p.z);
  }

  // holds(first) judges the vector of columns that starts there.
  static ColumnSet EachVector(PointRows points, const auto& holds) {
    ColumnSet columns = 0;
    for (size_t first = 0; first < points.columns; first += Lanes::kCount) {
      const MaskIn<G> verdicts = holds(first);
      for (int lane = 0; lane < Lanes::kCount && first + lane < points.columns; ++lane) {
        columns |= ColumnSet{IsSetVartime(Lanes::Get(verdicts, lane))} << (first + lane);
      }
    }
    return columns;
  }

  // Spare lanes repeat the last column.
  static ECSM_NOINLINE F Gather(PointRows points, size_t row, size_t first,
                                Words PlainPoint::* coordinate) {
    return F::FromWords(Lanes::template GatherInteger<F::kWords>([&](int lane) -> const Words& {
      return points.At(row, std::min(first + lane, points.columns - 1)).*coordinate;
    }));
  }

  // In whichever form needs no inversion.
  static auto Import(PointRows points, size_t row, size_t first) {
    const F x = Gather(points, row, first, &PlainPoint::x);
    const F y = Gather(points, row, first, &PlainPoint::y);
    if constexpr (requires { G::ImportFast(x, y); }) {
      return G::ImportFast(x, y);
    } else {
      return G::Import(x, y);
    }
  }
};

template <typename G>
inline constexpr SumFunctions kSumFunctions = PublicSums<G>::Functions();

}  // namespace ecsm::inline ECSM_TARGET
