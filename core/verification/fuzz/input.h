// How the core's fuzz targets read their input. They need no seed files, since an input can
// describe changes to a valid example.
#pragma once

#include <cstdlib>
#include <map>
#include <vector>

#include "kernels/kernel_set.h"
#include "oracle.h"

namespace ecsm::test {

struct FuzzInput {
  // Byte 0 chooses a curve of this build, and byte 1 holds the two flags.
  explicit FuzzInput(ByteView bytes)
      : curve(CurveOf(bytes[0])),
        other_form((bytes[1] & 1) != 0),
        is_difference((bytes[1] & 2) != 0),
        rest(bytes.subspan(2)) {}

  const Oracle& oracle() const {
    static std::map<Curve, Oracle> oracles;
    return oracles.try_emplace(curve.id, curve.id).first->second;
  }

  // What to parse: the rest itself, or the example with the rest added bit by bit.
  Bytes Against(Bytes example) const {
    if (!is_difference) return Copy(rest);
    example.resize(std::max(example.size(), rest.size()));
    for (size_t i = 0; i < rest.size(); ++i) example[i] ^= rest[i];
    return example;
  }

  const CurveInfo& curve;
  bool other_form;
  bool is_difference;
  ByteView rest;

 private:
  static const CurveInfo& CurveOf(uint8_t choice) {
    const std::vector<const Unit*> units = UnitsFor(Backend::kPortable);
    return Info(units[choice % units.size()]->curve);
  }
};

inline void Require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace ecsm::test
