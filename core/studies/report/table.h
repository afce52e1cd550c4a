// A table that reads well in a terminal and is also Markdown.
#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace ecsm::studies {

using Row = std::vector<std::string>;

class Table {
 public:
  // The first `labels` columns are text, and the others figures.
  Table(std::string title, int labels, Row heading)
      : title_(std::move(title)), labels_(labels), rows_{std::move(heading)} {}

  // A row may be short, and may grow until the next is added.
  Row& Add(Row row) { return rows_.emplace_back(std::move(row)); }

  friend std::ostream& operator<<(std::ostream& out, const Table& table);

 private:
  std::string title_;
  size_t labels_;
  std::vector<Row> rows_;
};

// Three significant digits, or all before the point. A modelled figure gets a ~.
std::string Figure(double value, bool modelled = false);
// Two decimals.
std::string Ratio(double value, bool modelled = false);
std::string Percent(double share, bool modelled = false);

}  // namespace ecsm::studies
