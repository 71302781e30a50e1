#pragma once

#include <functional>
#include "frontend/ops/build.h"

namespace lw::ops {

/// What one step of a recurrent layer does with the sums of its gates.
struct Cell {
  enum class Kind : std::uint8_t {
    /// One gate.
    Plain,
    /// A GRU, whose gates are update, reset and candidate.
    Gated,
    /// An LSTM, whose gates are input, output, forget and candidate. Its second state is the cell's.
    Memory,
  };

  Kind kind;
  std::vector<std::function<Expr(const Expr&)>> functions;
  /// Of the magnitude of a gate's sum.
  std::optional<float> limit;
  /// Whether a GRU applies its reset gate after the product with the state.
  bool resets_last = false;
  /// Whether an LSTM forgets as much as it admits, and whether its first three gates see the cell's state.
  bool is_coupled = false;
  bool has_peepholes = false;
  /// Whether some members of the batch may have no such step.
  bool is_masked = false;

  [[nodiscard]] int64_t gates() const;
  [[nodiscard]] int64_t states() const { return kind == Kind::Memory ? 2 : 1; }
};

/// Gives the next state. Its operands, in order, are:
/// - the state, [states, batch, hidden];
/// - the step's sums from the layer's input, [batch, gates, hidden];
/// - if the cell is masked, whether each member of the batch has the step;
/// - the weights for the state, [gates, hidden, hidden];
/// - a GRU's biases for the state, or an LSTM's peepholes, [3, hidden].
Computation recurrent_step(const TensorType& state, const Cell& cell);

}  // namespace lw::ops
