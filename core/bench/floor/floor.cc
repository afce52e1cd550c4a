#include "floor/floor.h"

#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "ecsm/strategy.h"

namespace ecsm::bench {
namespace {

constexpr int kTurns = 4096;
constexpr int kChains = 14;  // More than any multiplier's latency times its units.

using Loop = void (*)();

#if defined(__x86_64__)
// kTurns times, `instruction` into each of kChains registers of the kind `reg`.
#define ECSM_LOOP(instruction, reg)                                                              \
  [] {                                                                                           \
    int turns = kTurns;                                                                          \
    asm volatile("1:\n.irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" instruction " %%" reg           \
                 "14, %%" reg "15, %%" reg "\\i\n.endr\ndec %0\njnz 1b\nvzeroupper"              \
                 : "+r"(turns)                                                                   \
                 :                                                                               \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }

// Indexed as kMultipliers is.
constexpr std::array<Loop, 3> kWideLoops = {ECSM_LOOP("vpmadd52luq", "zmm"),
                                            ECSM_LOOP("vpclmulqdq $0,", "zmm"),
                                            ECSM_LOOP("vpmuldq", "zmm")};
constexpr std::array<Loop, 3> kNarrowLoops = {nullptr, ECSM_LOOP("vpclmulqdq $0,", "ymm"),
                                              ECSM_LOOP("vpmuldq", "ymm")};
#else
constexpr std::array<Loop, 3> kWideLoops{};
constexpr std::array<Loop, 3> kNarrowLoops{};
#endif

}  // namespace

std::optional<Contender> FloorContender(const nlohmann::json& counts, Backend backend, Curve curve,
                                        Operation operation) {
  const auto place = nlohmann::json::json_pointer() / std::string(Name(backend)) /
                     std::string(Info(curve).name) / std::string(Name(operation));
  if (!counts.contains(place)) return std::nullopt;

  // Each multiplier's loop, and how much of one run of it an operation needs.
  std::vector<std::pair<std::function<Micros()>, double>> parts;
  for (size_t i = 0; i < kMultipliers.size(); ++i) {
    if (!counts[place].contains(kMultipliers[i])) continue;
    const Loop loop = (backend == Backend::kIfma ? kWideLoops : kNarrowLoops)[i];
    if (loop == nullptr) {
      throw std::invalid_argument(
          absl::StrCat("--counts: ", place.to_string(), " cannot use ", kMultipliers[i]));
    }
    parts.emplace_back(Timed(loop),
                       counts[place][kMultipliers[i]].get<double>() / (kTurns * kChains));
  }
  if (parts.empty()) return std::nullopt;
  return Contender{.library = std::string(kFloor),
                   .backend = std::string(Name(backend)),
                   .strategy = std::string(Name(Strategy::kLanes)),
                   .modelled = true,
                   .call = [parts] {
                     Micros sum{};
                     for (const auto& [time, share] : parts) sum += time() * share;
                     return sum;
                   }};
}

}  // namespace ecsm::bench
