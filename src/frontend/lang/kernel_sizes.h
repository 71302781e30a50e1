#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include "compiler/ir/open_sizes.h"
#include "frontend/lang/parse.h"

namespace lw::lang {

/// How the sizes of kernel text and the shapes of its inputs follow from one another.
class KernelSizes {
 public:
  using Frees = std::function<bool(const std::string& size)>;

  /// Reads only the lines that declare sizes and inputs. `given` fixes some sizes. Any other size comes from
  /// the inputs if it has no value, or if `frees` says so and its value is made of literals alone.
  KernelSizes(std::string_view text, std::string_view origin, const std::map<std::string, int64_t>& given,
              const Frees& frees = {});

  /// Every size that is declared.
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  /// Whether the inputs decide any size.
  [[nodiscard]] bool has_free_sizes() const { return !free_.empty(); }
  /// The given sizes, and values for the free ones at which the rest of the text can be read.
  [[nodiscard]] GivenSizes example() const;
  /// The name of a dimension that follows free sizes, such as "N + 1".
  [[nodiscard]] std::optional<std::string> name_of_dimension(Symbol input, size_t dimension) const;

  struct Solution {
    GivenSizes sizes;
    /// What must hold of open sizes among the shapes.
    std::vector<Expr> conditions;
  };
  /// The sizes at which the inputs have these shapes. Refuses shapes that disagree.
  [[nodiscard]] Solution solve(const std::map<Symbol, Sizes>& shapes) const;

 private:
  struct Dimension {
    Symbol input;
    size_t position;
    /// Of variables that have the names of the free sizes.
    Expr formula;
  };

  std::set<std::string> names_;
  GivenSizes given_;
  /// With their example values.
  std::map<Symbol, int64_t> free_;
  std::vector<Dimension> dimensions_;
  /// In the order in which they can be solved: each size, with the one of `dimensions_` that decides it.
  std::vector<std::pair<Symbol, size_t>> deciders_;
};

}  // namespace lw::lang
