// Running the shares of one multiplication, and leaving nothing of them behind.
#pragma once

#include <array>

#include "ct/secret.h"
#include "ecsm/strategy.h"
#include "team/team_calls.h"

namespace ecsm::inline ECSM_TARGET {

// More stack than any one multiplication in G uses, hand-over buffers aside.
template <typename G>
inline constexpr size_t kScratchBytes = 4096 + 48 * sizeof(typename G::Complete);

// Calls work(), then wipes the stack that it used. WipeStack cannot reach its own frame, so the
// work starts below a gap that is larger.
template <typename Work>
ECSM_INLINE void RunAndWipe(size_t scratch_bytes, const Work& work) {
  constexpr size_t kGap = 128;
  [&]() ECSM_NOINLINE {
    char gap[kGap];
    [&]() ECSM_NOINLINE { work(); }();
    asm volatile("" : : "r"(gap));
  }();
  WipeStack(kGap + scratch_bytes);
}

// Runs share(i, part) on each thread, and returns the sum of the parts. Only the shares whose bit
// is set in `contributors` fill theirs in.
template <typename G, typename Share>
ECSM_INLINE typename G::Complete SumShares(Team& team, unsigned contributors, const Share& share) {
  struct alignas(128) Part {
    typename G::Complete point;
  };
  Wiped<std::array<Part, kMaxThreads>> parts;
  RunShares(team, [&](int i) { RunAndWipe(kScratchBytes<G>, [&] { share(i, parts[i].point); }); });

  const int first = __builtin_ctz(contributors);
  RunAndWipe(kScratchBytes<G> / 2, [&] {
    for (int i = first + 1; i < SizeOf(team); ++i) {
      if ((contributors >> i & 1) != 0) G::Add(parts[first].point, parts[i].point);
    }
  });
  return parts[first].point;
}

inline constexpr unsigned kEveryShare = ~0U;

}  // namespace ecsm::inline ECSM_TARGET
