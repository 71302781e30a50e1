#include <algorithm>
#include <set>

#include "support/base/error.h"
#include "tuner/cost/features.h"

namespace lw::cost {

void Features::append_columns(std::span<const std::size_t> columns, std::vector<float>& values) const {
  const size_t width = feature_names().size();
  for (size_t start = 0; start < rows.size(); start += width) {
    for (const size_t column : columns) values.push_back(rows[start + column]);
  }
}

std::size_t column_named(std::string_view name) {
  const std::span<const std::string> names = feature_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("this version of Loopwright has no feature '{}'", name);
  return found - names.begin();
}

std::vector<std::size_t> telling_columns(std::span<const Features* const> programs) {
  const size_t width = feature_names().size();
  std::vector<std::vector<float>> columns(width);
  for (const Features* program : programs) {
    for (size_t start = 0; start < program->rows.size(); start += width) {
      for (size_t column = 0; column < width; ++column)
        columns[column].push_back(program->rows[start + column]);
    }
  }
  std::vector<size_t> kept;
  std::set<std::vector<float>> seen;
  for (size_t column = 0; column < width; ++column) {
    const bool varies =
        std::ranges::adjacent_find(columns[column], std::not_equal_to()) != columns[column].end();
    if (varies && seen.insert(std::move(columns[column])).second) kept.push_back(column);
  }
  return kept;
}

}  // namespace lw::cost
