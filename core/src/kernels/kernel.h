// What the arithmetic exports: plain functions over plain data. Templates and intrinsics end here.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ct/target.h"
#include "ecsm/backend.h"
#include "ecsm/bytes.h"
#include "ecsm/curve.h"
#include "ecsm/hash.h"
#include "ecsm/strategy.h"
#include "team/team_calls.h"

namespace ecsm {

// A scalar or a coordinate of any curve: little-endian, with zeros above its own width.
using Words = std::array<uint64_t, kMaxElementBytes / 8>;

// The most that a kernel takes in one call.
inline constexpr size_t kMaxProducts = 64;

// A call of this many vectors takes every path that a kernel in lanes has for larger ones. Tests
// use it.
inline constexpr size_t kManyVectors = 8;

inline constexpr size_t kTableAlignment = 64;

enum class ProductKind : uint8_t {
  kGenerator,  // (x, y) = k G, for a secret k.
  kPoint,      // (x, y) = k (x, y), for a secret k.
  kVerify,     // Whether u G + k (x, y) has an x that is r modulo the order. All public.
};

// In: scalars below the order, and a point of the subgroup. Ed25519 and X25519 differ as their
// units say.
struct Product {
  Words k, x, y;
  Words u, r;
  // For kVerify: a table of (x, y), or null. A sequential kernel reads what its own unit's
  // CurveFunctions made, and one in lanes what its own unit's LaneTables made. Others read none.
  const void* table;
  bool ok;        // The result is a finite point on the curve; for kVerify, the verdict.
  uint8_t y_bit;  // What SEC 1 compresses y to.
};

// Takes 1 to kMaxProducts products, and a team of a size that the method allows.
using MultiplyFunction = void (*)(std::span<Product> products, Team& team);

struct Kernel {
  ProductKind kind;
  Method method;
  MultiplyFunction multiply;
};

// The rest of what a curve needs, in one lane.
struct CurveFunctions {
  Words order;
  // Each returns why the point is not in the subgroup, or nothing. In: below 2^(8 field_bytes).
  std::string_view (*validate)(const Words& x, const Words& y);
  std::string_view (*decompress)(const Words& x, bool y_bit, Words& y);
  // Modulo the order, in constant time. 1 to kMaxProducts values, of which none is zero.
  void (*invert_all)(std::span<Words> values);
  // result = a b + c.
  void (*mul_add)(const Words& a, const Words& b, const Words& c, Words& result);
  // Writes multiples of a public point to `table_bytes` bytes aligned to kTableAlignment. Null on a
  // curve that has no such tables.
  void (*tabulate)(const Words& x, const Words& y, void* table) = nullptr;
  size_t table_bytes = 0;
};

// The same for the tables that verification in lanes reads.
struct LaneTables {
  void (*tabulate)(const Words& x, const Words& y, void* table);
  size_t table_bytes;
};

struct PlainPoint {
  Words x, y;
};

// Points in rows of 1 to kMaxProducts columns.
struct PointRows {
  std::span<const PlainPoint* const> points;
  size_t columns;

  ECSM_INLINE size_t rows() const { return points.size() / columns; }
  ECSM_INLINE const PlainPoint& At(size_t row, size_t column) const {
    return *points[row * columns + column];
  }
};

using ColumnSet = uint64_t;  // A bit to a column.

// 2^shift times a row's point, or its negative.
struct Addend {
  uint8_t row;
  uint8_t shift;
  bool negative;
};

// For the check before a signature is released. All of them see public points only.
struct SumFunctions {
  size_t lanes;  // How many columns take the time of one.
  // The columns whose addends sum to -G. One whose sum adds equal or opposite points may be left
  // out. In: shifts that fall to 0, and points of the subgroup, or on Ed25519 of the curve.
  ColumnSet (*cancel_generator)(PointRows points, std::span<const Addend> addends);
  // Ed25519 only: (x, y) = 8 (x, y).
  MultiplyFunction times_eight;
  // Ed25519 only: the columns whose first point is 8 times their second.
  ColumnSet (*are_eight_times)(PointRows points);
};

// A message in parts, and where its result goes.
struct HashJob {
  std::array<ByteView, 4> parts;
  uint8_t* out;
};

inline constexpr size_t kMaxLaneMessageBytes = 1024;
// Fewer messages than this are hashed sooner one by one.
inline constexpr size_t kFewestLaneHashes = 3;

// Hashing in lanes, in constant time but for the lengths.
struct HashFunctions {
  // In: messages of up to kMaxLaneMessageBytes.
  void (*sha512)(std::span<const HashJob> jobs);
  // The first T of RFC 6979, section 3.2, in whole digests that cover `bytes`. In: SHA-256, SHA-384
  // or SHA-512, and as messages what follows the separator in step d, of up to 160 bytes.
  void (*first_candidates)(Hash hash, size_t bytes, std::span<const HashJob> jobs);
};

// One curve, compiled for one instruction set. Its initializer is a constant, so it can be read on
// a processor that could not run it.
struct Unit {
  Curve curve;
  Backend backend;   // Those that include this one may use it.
  bool needs_clmul;  // The carry-less multiplier that is optional there: VPCLMULQDQ or PMULL.
  std::span<const Kernel> kernels;
  const CurveFunctions* functions;          // Null if a lower unit has them.
  const SumFunctions* sums = nullptr;       // The same, or if the curve does not sign.
  const LaneTables* lane_tables = nullptr;  // Null unless it verifies in lanes by tables.
  const HashFunctions* hashes = nullptr;    // Null unless its lanes also hash.
};

}  // namespace ecsm
