// Table 2 of Faz-Hernandez and Lopez, against the libraries of today.
#include "faz_hernandez/protocols.h"
#include "peer.h"
#include "report/heat.h"

namespace ecsm::studies::faz_hernandez {
namespace {

constexpr std::array kOperations = {Operation::kEcdh, Operation::kSign, Operation::kVerify};

struct PaperLibrary {
  const char* name;
  std::array<double, 3> megacycles;  // For each of kOperations; 0 if not given.
};
constexpr PaperLibrary kTable2[] = {{"their two-way code", {1.11, 0.53, 1.11}},
                                    {"OpenSSL 1.0.2h", {2.03, 0.62, 2.49}},
                                    {"Nettle 3.2", {0, 0.62, 1.57}},
                                    {"Relic 0.4.1", {1.52, 0.77, 2.06}},
                                    {"BoringSSL", {3.43, 3.67, 4.33}},
                                    {"mbed TLS 2.2.1", {17.90, 6.72, 25.25}}};

bool IsRight(const Protocols& protocols, const Methods& methods, Operation operation,
             const Case& input) {
  if (operation == Operation::kVerify) return protocols.Verify(methods, input);
  if (operation == Operation::kSign)
    return protocols.SignVartime(methods, input) == input.signature;
  return methods.variable_point(NumberOf(input.key), input.peer_key) == input.shared;
}

// Fills in the two columns of one of kOperations, and adds any row that is still missing.
void AddColumns(std::vector<Row>& rows, size_t column, const Options& options) {
  const Operation operation = kOperations[column];
  const Protocols protocols;
  const std::vector<Case> cases = protocols.RandomCases(options.quick ? 8 : 64);
  Heat heat;
  std::vector<std::pair<std::string, int>> entries;
  for (const Methods* methods : MethodsFor(AvailableBackends().back())) {
    const auto work = [&, methods, next = size_t{0}]() mutable {
      if (!IsRight(protocols, *methods, operation, cases[next++ % cases.size()])) {
        throw std::runtime_error("a result on P-384 differs from OpenSSL's");
      }
    };
    entries.emplace_back(std::string("their methods, ") + methods->field,
                         heat.Add(bench::Timed(work)));
  }
  const auto material = std::make_shared<const bench::Material>(Engine(), Curve::kP384);
  for (const PeerPlugin* peer : options.peers) {
    auto contender = peer->batch == 1 ? PeerContender(*peer, operation, material) : std::nullopt;
    if (contender) entries.emplace_back(peer->name, heat.Add(*std::move(contender)));
  }
  for (int entry = heat.AddService(Curve::kP384, operation); entry < heat.size(); ++entry) {
    const std::string& strategy = heat.contender(entry).strategy;
    if (heat.contender(entry).threads == 1) entries.emplace_back("service: " + strategy, entry);
  }
  heat.Run(options);

  for (const auto& [name, entry] : entries) {
    auto row = std::ranges::find(rows, name, [](const Row& cells) { return cells[0]; });
    if (row == rows.end()) row = rows.insert(row, Row{name});
    row->resize(1 + 2 * column);
    row->insert(row->end(), {heat.TimeCell(entry), heat.SpeedUpCell(entry, 0)});
  }
}

Table TableOfLibraries(const std::string& title) {
  return {title, 1, {"Code", "ECDH", "Speed", "Sign", "Speed", "Verify", "Speed"}};
}

}  // namespace
}  // namespace ecsm::studies::faz_hernandez

void ecsm::studies::StudyFazHernandez(const Options& options, std::ostream& out) {
  using namespace faz_hernandez;
  Table theirs = TableOfLibraries(
      "Table 2 in the paper: megacycles on a Core i7-6700K, and speed relative to the first row.");
  for (const auto& [name, megacycles] : kTable2) {
    Row& row = theirs.Add({name});
    for (size_t i = 0; i < megacycles.size(); ++i) {
      row.push_back(megacycles[i] == 0 ? "" : Figure(megacycles[i]));
      row.push_back(megacycles[i] == 0 ? "" : Ratio(kTable2[0].megacycles[i] / megacycles[i]));
    }
  }
  out << theirs;

  std::vector<Row> rows;
  for (size_t i = 0; i < kOperations.size(); ++i) AddColumns(rows, i, options);
  Table ours = TableOfLibraries(
      "Table 2 here: us for one request on one thread, and speed relative to the first row.\n"
      "ECDH is the variable-point method, signing the fixed-point and verifying the double-point.\n"
      "`make studies` adds libraries.");
  for (const Row& row : rows) ours.Add(row);
  out << ours;
  if (!Includes(AvailableBackends().back(), Backend::kAdx)) {
    out << "\nThe two-way field: skipped, since it needs AVX2.\n";
  }
}
