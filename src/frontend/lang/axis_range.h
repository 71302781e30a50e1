#pragma once

#include <optional>
#include "compiler/ir/computation.h"
#include "compiler/ir/ranges.h"

namespace lw::lang {

/// `first <= name < end`, as the text gives it.
struct WrittenRange {
  Symbol name;
  Expr first;
  Expr end;
  /// The most that an `end` from data may be, if the text says.
  std::optional<Expr> most;

  [[nodiscard]] bool is_from_data() const;
};

/// The IR's axes start at 0, and have a fixed extent. Any other range is such an axis under a condition.
///
///   -1 <= r <= 1  =>  r < 3, and the name stands for r - 1
///    i <  k <  N  =>  k < N, where i + 1 <= k
struct AxisRange {
  Axis axis;
  /// What the name stands for.
  Expr value;
  std::vector<Expr> conditions;
};

/// The axis of a stage, which indexes its tensor. `around` are the axes that the range may use.
AxisRange range_of_stage(const WrittenRange& written, const std::vector<Axis>& around);
AxisRange range_of_reduction(const WrittenRange& written, const std::vector<Axis>& around);

/// That of a reduction whose range comes from data, and is checked to lie in order from 0 to `most`.
AxisRange checked_range(const WrittenRange& written, const Expr& most);

/// A term that counts only within the conditions of its ranges, and where the `guards` around it hold. A
/// guard may protect the reads in what follows it.
Expr masked(const std::vector<Expr>& guards, const std::vector<Expr>& conditions, const Expr& term,
            const Expr& otherwise);

}  // namespace lw::lang
