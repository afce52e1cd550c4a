// What a check is run on: one method of one compiled unit, chosen by name and not by the
// dispatcher, which under an emulator would quietly choose another.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "ecsm/engine.h"
#include "kernels/kernel.h"

namespace ecsm::test {

struct NamedUnit {
  std::string name;  // "unit_lanes_p256_ifma"
  const Unit* unit;

  friend std::ostream& operator<<(std::ostream& out, const NamedUnit& u) { return out << u.name; }
};

// Every unit of the library, the lower back ends first.
std::vector<NamedUnit> ShippedUnits();
// The same without the portable ones that a faster unit repeats, for checks of the code above them.
std::vector<NamedUnit> FastUnits();
// The AVX-512 units with their instructions emulated. Only for programs that link ecsm_emulated.
std::vector<NamedUnit> EmulatedUnits();
bool ProcessorRuns(const NamedUnit& named);

// All of them, unless the build was given ECSM_ONLY_CURVES.
std::vector<Curve> BuiltCurves();

// An engine on `unit` and on those that it relies on. The unit's kernels go through Seams::kernel.
// Only the latest such engine may be used.
Engine EngineOn(const Unit& unit);

struct Subject {
  Engine engine;
  const CurveInfo& curve;
  Operation operation;
  Method method;
  int threads;

  std::string Name() const;  // "ecdh by partition on 2"
};

// The unit's methods for the operations that handle secrets, at their least and greatest team size.
std::vector<Subject> SecretSubjects(const Unit& unit);

// Helpers that never come, so that the caller computes every share, in order.
std::span<Helper* const> AbsentHelpers(int count);

}  // namespace ecsm::test
