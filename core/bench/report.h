// Timings as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "contender.h"
#include "peers/plugin.h"

namespace ecsm::bench {

using Peers = std::vector<const PeerPlugin*>;

// Contenders that were interleaved. The first is OpenSSL.
struct Race {
  Curve curve;
  Operation operation;
  std::vector<Timing> timings;
};

std::string Processor();  // Its model name.

std::string TableHeading(const Peers& peers);
std::string TableRows(const Race& race);
std::string Json(const Peers& peers, const std::vector<Race>& races);

}  // namespace ecsm::bench
