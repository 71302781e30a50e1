#pragma once

#include <map>
#include <string>
#include "compiler/ir/open_sizes.h"
#include "frontend/graph/graph.h"
#include "session/model/shape_key.h"

namespace lw::model {

/// The keys that one plan serves. Each number of a key is a constant, or a formula of open sizes.
class ShapeRange {
 public:
  enum class Certainty : std::uint8_t {
    /// The number has not been seen to change.
    MayChange,
    Changes,
    /// The user has said what it can be.
    Declared,
  };

  /// What the number in one slot can be.
  struct Opening {
    int64_t least;
    int64_t most;
    int64_t typical;
    Certainty certainty;
    /// For messages.
    std::string name;
  };

  /// Just that key, which stays the range's example.
  explicit ShapeRange(const ShapeKey& key);

  /// Opens some numbers, which are equal in the example, as one size.
  void open(const std::vector<size_t>& positions, const Opening& opening);

  /// The same range, with the key at these values of its slots as the example. A size that must be fixed for
  /// that example may be.
  [[nodiscard]] ShapeRange around(const Shape& slots) const;

  /// Takes in what a graph for this range has assumed. Returns whether that has changed a formula, in which
  /// case a new graph will be simpler, and its assumptions must be taken in too. Refuses to fix a declared
  /// size.
  bool narrow(const std::vector<graph::Assumption>& given);
  /// Takes them in as conditions alone.
  void require(const std::vector<graph::Assumption>& assumptions);

  /// The values of the slots, if the key lies in the range.
  [[nodiscard]] std::optional<Shape> slots_for(const ShapeKey& key) const;

  [[nodiscard]] const ShapeKey& example() const { return example_; }
  /// Empty if no size is open.
  [[nodiscard]] Shape example_slots() const;
  /// Whether a size is still open that was known to change.
  [[nodiscard]] bool is_worth_having() const;
  /// For each number of a key.
  [[nodiscard]] const Sizes& formulas() const { return formulas_; }
  [[nodiscard]] const std::vector<Expr>& conditions() const { return conditions_; }

  struct Slot {
    Expr size;
    /// A number of the key that is `scale` times the size.
    size_t position;
    int64_t scale;
    Certainty certainty;
    std::string name;
  };
  /// Those in use, by their numbers.
  [[nodiscard]] const std::map<size_t, Slot>& slots() const { return slots_; }

 private:
  void replace(const Expr& size, const Expr& formula, std::vector<graph::Assumption>& assumptions);
  bool eliminate(const Expr& condition, std::vector<graph::Assumption>& assumptions);
  bool restrict(Slot& slot, std::vector<graph::Assumption>& assumptions);

  ShapeKey example_;
  Sizes formulas_;
  std::map<size_t, Slot> slots_;
  size_t slot_count_ = 0;
  std::vector<Expr> conditions_;
  bool may_fix_declared_ = false;
};

}  // namespace lw::model
