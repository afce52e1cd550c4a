// ecsm-bench: times every operation, strategy and back end beside other libraries.
#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/reflection.h>
#include <absl/flags/usage.h>
#include <absl/flags/usage_config.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "cpus.h"
#include "floor/floor.h"
#include "ours.h"
#include "peer.h"
#include "report.h"
#include "studies.h"

ABSL_FLAG(std::vector<std::string>, curves, {},
          "Curves to time, such as P-256,B-409. Default: all.");
ABSL_FLAG(std::vector<std::string>, operations, {},
          "Of generate_key, ecdh, sign and verify. Default: all.");
ABSL_FLAG(std::vector<std::string>, backends, {},
          "Of portable, adx, avx2, ifma and arm64. Default: all that this CPU has.");
ABSL_FLAG(std::vector<std::string>, peers, {},
          "Plug-ins to time beside OpenSSL, as files or folders. `make peers` builds them.");
ABSL_FLAG(
    std::string, counts, "",
    "What ecsm-count-BACKEND printed. With it, each lanes kernel is compared with its floor.");
ABSL_FLAG(int, max_threads, 4, "The largest team to time. More threads than CPUs are modelled.");
ABSL_FLAG(int, rounds, 9, "How many turns each contender gets.");
ABSL_FLAG(int, slice_micros, 2000, "How long a turn lasts, at least.");
ABSL_FLAG(std::string, json, "", "Also write the results to this file as JSON.");
ABSL_FLAG(bool, quick, false, "With `studies`: fewer turns and inputs.");

namespace ecsm::bench {
namespace {

// The choices that `wanted` names, whatever its case and hyphens; all of them if it is empty.
template <typename Choices, typename NameOf>
auto Choose(const Choices& choices, const std::vector<std::string>& wanted, const NameOf& name_of) {
  std::vector<std::ranges::range_value_t<Choices>> chosen;
  if (wanted.empty()) chosen.assign(choices.begin(), choices.end());
  const auto plain = [](std::string_view name) {
    return absl::AsciiStrToLower(absl::StrReplaceAll({name.data(), name.size()}, {{"-", ""}}));
  };
  for (const std::string& name : wanted) {
    const auto found =
        std::ranges::find(choices, plain(name), [&](const auto& c) { return plain(name_of(c)); });
    if (found == choices.end()) {
      throw std::invalid_argument(
          name + " is not one of " +
          absl::StrJoin(choices, ", ",
                        [&](std::string* out, const auto& c) { out->append(name_of(c)); }));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

Peers LoadPeers() {
  std::set<std::filesystem::path> files;
  for (const std::string& path : absl::GetFlag(FLAGS_peers)) {
    if (!std::filesystem::is_directory(path)) {
      files.insert(path);
      continue;
    }
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (entry.path().extension() == ".so") files.insert(entry.path());
    }
  }
  Peers peers = {&kOpenSsl};
  for (const auto& file : files) peers.push_back(&LoadPlugin(file));
  return peers;
}

nlohmann::json LoadCounts() {
  const std::string path = absl::GetFlag(FLAGS_counts);
  if (path.empty()) return nlohmann::json::object();
  auto counts = nlohmann::json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  if (!counts.is_object()) throw std::invalid_argument("--counts: cannot read JSON from " + path);
  return counts;
}

std::vector<Contender> ContendersFor(Operation operation,
                                     const std::shared_ptr<const Material>& material,
                                     const Peers& peers, const std::vector<Engine>& engines,
                                     const nlohmann::json& counts) {
  std::vector<Contender> contenders;
  for (const PeerPlugin* peer : peers) {
    if (auto contender = PeerContender(*peer, operation, material))
      contenders.push_back(std::move(*contender));
  }
  std::ranges::move(
      DistinctContenders(engines, operation, material, absl::GetFlag(FLAGS_max_threads)),
      std::back_inserter(contenders));
  std::ranges::move(VariantContenders(engines.back(), operation, material->curve()),
                    std::back_inserter(contenders));
  for (const Engine& engine : engines) {
    if (auto floor = FloorContender(counts, engine.backend(), material->curve(), operation))
      contenders.push_back(std::move(*floor));
  }
  return contenders;
}

void RunRaces() {
  const auto name = [](auto choice) { return Name(choice); };
  const auto curves =
      Choose(AllCurves(), absl::GetFlag(FLAGS_curves), [](const CurveInfo& c) { return c.name; });
  const auto operations = Choose(kAllOperations, absl::GetFlag(FLAGS_operations), name);
  std::vector<Engine> engines;
  for (const Backend backend : Choose(AvailableBackends(), absl::GetFlag(FLAGS_backends), name)) {
    engines.push_back(*Engine::Create(backend));
  }
  std::ranges::sort(engines, {}, &Engine::backend);
  const int rounds = absl::GetFlag(FLAGS_rounds);
  if (rounds < 1 || absl::GetFlag(FLAGS_max_threads) < 1) {
    throw std::invalid_argument("--rounds and --max_threads must be at least 1");
  }
  const std::string path = absl::GetFlag(FLAGS_json);
  std::ofstream json;
  if (!path.empty()) json.open(path);
  if (!json) throw std::invalid_argument("cannot write " + path);

  const Peers peers = LoadPeers();
  const nlohmann::json counts = LoadCounts();
  PinCaller();
  std::vector<Race> races;
  for (const CurveInfo& curve : curves) {
    const auto material = std::make_shared<const Material>(Engine(), curve.id);
    for (const Operation operation : operations) {
      if (engines[0].Methods(curve.id, operation).empty()) continue;
      races.push_back({curve.id, operation,
                       Untimed(ContendersFor(operation, material, peers, engines, counts))});
    }
  }
  // Each race's rounds are spread over the whole run, since a slow spell can last for seconds.
  for (int round = 0; round < rounds; ++round) {
    for (Race& race : races) AddRound(race.timings, Micros(absl::GetFlag(FLAGS_slice_micros)));
    std::cerr << (round + 1 < rounds ? "." : ".\n");
  }
  std::cout << TableHeading(peers);
  for (const Race& race : races) std::cout << TableRows(race);
  if (json.is_open()) json << Json(peers, races);
}

void RunStudies(const std::vector<std::string>& names) {
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    if (name != "quick" && name != "peers" && flag->CurrentValue() != flag->DefaultValue()) {
      throw std::invalid_argument("studies take only --quick and --peers, not --" +
                                  std::string(name));
    }
  }
  const auto chosen = Choose(studies::kStudies, names, [](const auto& s) { return s.name; });
  studies::RunStudies(chosen, {absl::GetFlag(FLAGS_quick), LoadPeers()}, std::cout);
}

}  // namespace
}  // namespace ecsm::bench

int main(int argc, char** argv) try {
  absl::SetProgramUsageMessage(
      "times every operation, strategy and back end beside other libraries.\n"
      "`ecsm-bench studies [NAME...] [--quick]` reproduces the papers: robert, arruda,\n"
      "faz-hernandez, gunner and wu.");
  absl::FlagsUsageConfig usage;
  usage.contains_help_flags = [](auto file) { return file.find("bench/") != file.npos; };
  absl::SetFlagsUsageConfig(usage);
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  if (arguments.size() > 1 && std::string_view(arguments[1]) == "studies") {
    ecsm::bench::RunStudies({arguments.begin() + 2, arguments.end()});
    return 0;
  }
  if (absl::GetFlag(FLAGS_quick)) throw std::invalid_argument("--quick goes with `studies`");
  if (arguments.size() > 1)
    throw std::invalid_argument(std::string("unknown argument ") + arguments[1]);
  ecsm::bench::RunRaces();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ecsm-bench: " << error.what() << '\n';
  return 2;
}
