#include "report/table.h"

#include <absl/strings/str_format.h>

#include <algorithm>

namespace ecsm::studies {
namespace {

std::string Decimals(double value, int decimals, bool modelled) {
  return absl::StrFormat("%s%.*f", modelled ? "~" : "", decimals, value);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Table& table) {
  std::vector<size_t> widths(table.rows_[0].size(), 2);
  for (const Row& row : table.rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  const auto print = [&](Row row) {
    row.resize(widths.size());
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      out << "| " << (i < table.labels_ ? row[i] + padding : padding + row[i]) << ' ';
    }
    out << "|\n";
  };
  Row rule;
  for (const size_t width : widths) {
    rule.push_back(std::string(width - 1, '-') + (rule.size() < table.labels_ ? '-' : ':'));
  }
  out << "\n" << table.title_ << "\n\n";
  print(table.rows_[0]);
  print(rule);
  std::for_each(table.rows_.begin() + 1, table.rows_.end(), print);
  return out << std::flush;
}

std::string Figure(double value, bool modelled) {
  return Decimals(value, value < 0.1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0, modelled);
}

std::string Ratio(double value, bool modelled) { return Decimals(value, 2, modelled); }

std::string Percent(double share, bool modelled) {
  return Decimals(100 * share, 0, modelled) + "%";
}

}  // namespace ecsm::studies
