#pragma once

#include <map>

#include "compiler/schedule/loop_tree.h"

namespace lw::lower {

/// Where each element of each tensor lies in its flat buffer.
class Addressing {
 public:
  explicit Addressing(const LoopTree& tree);

  [[nodiscard]] int64_t elements(Symbol tensor) const { return layouts_.at(tensor).elements; }
  /// `indices` are expressions of loops.
  [[nodiscard]] Expr offset(Symbol tensor, const std::vector<Expr>& indices) const;
  /// Replaces the indices of every load by its offset.
  [[nodiscard]] Expr flatten(const Expr& expr) const;

 private:
  struct Layout {
    /// The indices of the element that is stored first.
    std::vector<Expr> origin;
    std::vector<Expr> strides;
    std::optional<Storage::Cut> panel;
    std::optional<Storage::Cut> interleave;
    std::optional<Storage::Cut> fold;
    int64_t elements = 0;
    /// Where the first element lies: in the half of a double buffer that is in use, or in an unpadded array.
    Expr start = 0;
    std::optional<Unpadded::Shift> shift;
  };

  static Layout lay_out(const LoopTree& tree, const Tensor& tensor, const Storage& storage);

  std::map<Symbol, Layout> layouts_;
};

}  // namespace lw::lower
