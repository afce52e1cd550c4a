// A curve's group law behind virtual functions, so that each paper's method is written and compiled
// once for all curves. A call costs about a hundredth of the point operation that it makes.
//
// Nothing in core/studies is fit for secrets: almost all of it branches on its data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace ecsm::studies {

// A scalar or a coordinate of any curve, in little-endian words.
using Number = std::array<uint64_t, 9>;

// (x, y) on the curve's own equation. All zeros, which is in no subgroup here, stands for O.
struct Coordinates {
  Number x{}, y{};

  friend bool operator==(const Coordinates&, const Coordinates&) = default;
};

// A point as its group stores it. Operations touch only the cache lines that the curve needs.
struct alignas(64) Point {
  enum class Form : uint8_t { kNeutral, kAffine, kProjective };

  Point() = default;
  Point(const Point&) = default;
  // Not the default: with that, GCC 12 and 14 give the temporary in `p = f()` only 16 bytes of
  // alignment in plain x86-64 code, and the group's AVX2 stores to it fault.
  Point& operator=(const Point& other) {  // NOLINT(bugprone-unhandled-self-assignment): memmove
    std::memmove(static_cast<void*>(this), static_cast<const void*>(&other), sizeof other);
    return *this;
  }

  Form form = Form::kNeutral;
  alignas(32) std::byte storage[288];
};

inline constexpr size_t kMaxTablePoints = 8;

class Group {
 public:
  // In: a finite point of the subgroup of prime order.
  virtual Point Import(const Coordinates& p) const = 0;
  virtual Coordinates Export(const Point& p) const = 0;
  virtual Point Neutral() const;

  // out = radix^count p. The radix is 2, except on a Koblitz curve, where it is the s of
  // mul/tau_recoding.h. `out` may be p.
  virtual void Shift(Point& out, const Point& p, int count) const = 0;
  // q += p, or q -= p, for any two points in different places. Cheaper if p is affine.
  virtual void Add(Point& q, const Point& p, bool subtract) const = 0;
  // Makes up to kMaxTablePoints finite points affine, with one inversion. A group may decline.
  virtual void Normalize(std::span<Point> points) const;
  // out = p / 2. On the B curves only, and for an affine p. `out` may be p.
  virtual void Halve(Point& out, const Point& p) const;

 protected:
  ~Group() = default;
};

}  // namespace ecsm::studies
