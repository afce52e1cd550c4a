// What the arithmetic asks of a Team. It is compiled once for each curve and instruction set, and
// ecsm/team.h, by way of <chrono>, would add a quarter to each of those compilations.
#pragma once

#include <atomic>

namespace ecsm {

class Team;

// As Team::size, Team::Await and Team::Run.
int SizeOf(const Team& team);
int Await(const Team& team, const std::atomic<int>& counter, int target);
void RunShares(Team& team, void (*call)(const void* context, int share), const void* context);

template <typename Share>
void RunShares(Team& team, const Share& share) {
  RunShares(
      team, [](const void* context, int i) { (*static_cast<const Share*>(context))(i); }, &share);
}

}  // namespace ecsm
