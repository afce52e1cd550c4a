// Timings as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "contender.h"

namespace ecsm::bench {

// Contenders that were interleaved. The first is OpenSSL.
struct Race {
  Curve curve;
  Operation operation;
  std::vector<Timing> timings;
};

std::string TableHeading();
std::string TableRows(const Race& race);
std::string Json(const std::vector<Race>& races);

}  // namespace ecsm::bench
