#include "frontend/ops/recurrent.h"
#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

class StepBuilder {
 public:
  StepBuilder(const TensorType& state, const Cell& cell)
      : cell_(cell),
        member_(axis_over("b", state.size(1))),
        unit_{"h", state.shape[2]},
        state_(add_operand(computation_, state)),
        inputs_(add_operand(computation_, {state.type, {member_.extent, cell.gates(), unit_.extent}})) {
    if (cell.is_masked)
      is_live_ = add_operand(computation_, {DType::Bool, {member_.extent}})({member_.var()});
    weights_ = add_operand(computation_, {state.type, {cell.gates(), unit_.extent, unit_.extent}});
    if (cell.kind == Cell::Kind::Gated || cell.has_peepholes)
      extra_ = add_operand(computation_, {state.type, {3, unit_.extent}});
  }

  Computation build() && {
    const Axis which{"s", cell_.states()};
    Expr next = cell_.kind == Cell::Kind::Memory ? memory(which)
                                                 : (cell_.kind == Cell::Kind::Gated ? gated() : plain());
    if (cell_.is_masked) next = select(is_live_, next, state_({which.var(), member_.var(), unit_.var()}));
    computation_.add_map("y", {which, member_, unit_}, next, Role::Output);
    return std::move(computation_);
  }

 private:
  using Sums = std::function<Expr(int64_t gate)>;

  /// The products of a hidden state, over `depth_`, with the weights of `count` gates from `first` on.
  Sums products(Symbol name, const Expr& hidden, int64_t first, int64_t count) {
    const Axis gate{"g", count};
    const Tensor sums = add_fold(computation_, name, {member_, gate, unit_}, Op::Add, {depth_},
                                 hidden * weights_({gate.var() + first, unit_.var(), depth_.var()}));
    return [=, this](int64_t each) { return sums({member_.var(), each - first, unit_.var()}); };
  }

  [[nodiscard]] Expr state(int64_t which, const Axis& unit) const {
    return state_({which, member_.var(), unit.var()});
  }
  [[nodiscard]] Expr input(int64_t gate) const { return inputs_({member_.var(), gate, unit_.var()}); }
  [[nodiscard]] Expr extra(int64_t gate) const { return extra_({gate, unit_.var()}); }
  [[nodiscard]] Expr activate(size_t which, const Expr& x) const {
    const std::optional<float>& limit = cell_.limit;
    return cell_.functions[which](limit ? minimum(maximum(x, like(x, -*limit)), like(x, *limit)) : x);
  }

  Expr plain() { return activate(0, products("sums", state(0, depth_), 0, 1)(0) + input(0)); }

  Expr gated() {
    const Sums early = products("sums", state(0, depth_), 0, cell_.resets_last ? 3 : 2);
    const auto opening = [&](int64_t gate) { return activate(0, early(gate) + extra(gate) + input(gate)); };
    const auto recalled = [&] {
      if (cell_.resets_last) return opening(1) * (early(2) + extra(2));
      const Tensor reset = computation_.add_map("reset", {member_, unit_}, opening(1) * state(0, unit_));
      return products("late", reset({member_.var(), depth_.var()}), 2, 1)(2) + extra(2);
    };
    const Expr kept = opening(0);
    return (like(kept, 1) - kept) * activate(1, recalled() + input(2)) + kept * state(0, unit_);
  }

  Expr memory(const Axis& which) {
    const Sums sums = products("sums", state(0, depth_), 0, 4);
    const auto opening = [&](int64_t gate, const Expr& seen) {
      const Expr sum = sums(gate) + input(gate);
      return activate(0, cell_.has_peepholes ? sum + extra(gate) * seen : sum);
    };
    const Expr before = state(1, unit_);
    const Expr admitted = opening(0, before);
    const Expr kept = cell_.is_coupled ? like(admitted, 1) - admitted : opening(2, before);
    const Expr after = computation_.add_map(
        "cell", {member_, unit_},
        kept * before + admitted * activate(1, sums(3) + input(3)))({member_.var(), unit_.var()});
    return select(equal(which.var(), 0), opening(1, after) * cell_.functions[2](after), after);
  }

  const Cell& cell_;
  Computation computation_;
  Axis member_;
  Axis unit_;
  Axis depth_{"k", unit_.extent};
  Tensor state_;
  Tensor inputs_;
  Expr is_live_ = boolean(true);
  Tensor weights_{};
  Tensor extra_{};
};

}  // namespace

int64_t Cell::gates() const {
  if (kind == Kind::Plain) return 1;
  return kind == Kind::Gated ? 3 : 4;
}

Computation recurrent_step(const TensorType& state, const Cell& cell) {
  return StepBuilder(state, cell).build();
}

}  // namespace lw::ops
