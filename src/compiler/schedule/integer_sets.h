#pragma once

#include <isl/cpp.h>
#include <optional>
#include <string>
#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// Coordinates in isl's text: the `i`th name is written as the letter followed by `i`.
struct Point {
  char letter;
  std::vector<Symbol> names;

  [[nodiscard]] std::string at(size_t position) const;
  [[nodiscard]] std::string tuple() const;

  /// Nothing if the index is not quasi-affine.
  [[nodiscard]] std::optional<std::string> text_of(const Expr& index) const;
  /// Something that holds wherever a condition has this value. It leaves out what isl cannot say, and then
  /// clears `is_exact`.
  [[nodiscard]] std::string text_where(const Expr& condition, bool value, bool& is_exact) const;

 private:
  [[nodiscard]] std::optional<std::string> text_of_atom(const Expr& atom) const;
};

Point iteration_of(char letter, const Path& path);
Point element_of(char letter, const Stage& stage);

/// Constraints in isl's text, which all hold.
using Constraints = std::vector<std::string>;

isl::set set_of(isl::ctx context, const Point& point, const Constraints& constraints);
isl::map relation(isl::ctx context, const Point& a, const Point& b, const Constraints& constraints);

}  // namespace lw::inline schedule
