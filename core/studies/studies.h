// `ecsm-bench studies`: each paper's methods, checked, timed and set beside the paper's figures.
#pragma once

#include <array>
#include <ostream>
#include <span>
#include <string_view>

#include "peers/plugin.h"

namespace ecsm::studies {

struct Options {
  bool quick = false;  // Fewer turns and inputs, but every row.
  std::span<const PeerPlugin* const> peers{};

  int rounds() const { return quick ? 3 : 15; }
};

// Each prints its tables, and throws if a result is wrong.
void StudyRobert(const Options& options, std::ostream& out);
void StudyArruda(const Options& options, std::ostream& out);
void StudyFazHernandez(const Options& options, std::ostream& out);
void StudyGunner(const Options& options, std::ostream& out);
void StudyWu(const Options& options, std::ostream& out);

struct Study {
  std::string_view name;
  std::string_view title;
  void (*run)(const Options& options, std::ostream& out);
};

inline constexpr std::array<Study, 5> kStudies = {{
    {"robert", "Robert (2014): a producer and an addition thread", StudyRobert},
    {"arruda", "Arruda, Venturini and Sakata (2014): threads in one product", StudyArruda},
    {"faz-hernandez", "Faz-Hernandez and Lopez (2016): P-384 in pairs", StudyFazHernandez},
    {"gunner", "Gunner (2017): equal parts on a hypercube, a tree and a chain", StudyGunner},
    {"wu", "Wu (2017): partition and integration", StudyWu},
}};

// Pins the calling thread.
void RunStudies(std::span<const Study> studies, const Options& options, std::ostream& out);

}  // namespace ecsm::studies
