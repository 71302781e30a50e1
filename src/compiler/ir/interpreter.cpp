#include "compiler/ir/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include <map>
#include <ranges>
#include "compiler/ir/apply.h"
#include "compiler/ir/masks.h"
#include "compiler/ir/recurrences.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

/// The first value of an axis, in its own direction.
int64_t start_of(const Axis& axis) { return axis.is_backward ? axis.extent - 1 : 0; }

/// Moves to the next point along the axes at `free`, the last of which runs fastest. False after the last.
bool step_to_next(Shape& point, const std::vector<Axis>& axes, const std::vector<size_t>& free) {
  for (const size_t d : std::views::reverse(free)) {
    point[d] += axes[d].is_backward ? -1 : 1;
    if (point[d] >= 0 && point[d] < axes[d].extent) return true;
    point[d] = start_of(axes[d]);
  }
  return false;
}

class Interpreter {
 public:
  Interpreter(const Computation& computation, std::span<void* const> arguments)
      : stages_(computation.stages) {
    for (const Tensor& tensor : computation.tensors) {
      stores_[tensor.name] = {.tensor = &tensor, .producer = computation.producer(tensor.name)};
    }
    const std::vector<Tensor> declared = computation.arguments();
    invariant(declared.size() == arguments.size(), "wrong number of arguments");
    for (size_t i = 0; i < declared.size(); ++i) stores_[declared[i].name].elements = arguments[i];
  }

  /// Computes every point of a stage, or of the stages of a system, into memory.
  void run(std::span<const Stage> system) {
    for (const Stage& stage : system) {
      for (const Symbol output : stage.outputs) {
        Store& store = stores_.at(output);
        store.producer = nullptr;
        if (store.elements != nullptr) continue;
        store.owned = allocate(store.tensor->footprint() * size_of(store.tensor->type));
        store.elements = store.owned.get();
      }
    }
    Turn turn;
    take_turns(system, turn);
  }

  /// Makes outputs private, so that they are computed on demand and the caller's are left alone.
  void detach_outputs() {
    for (auto& [name, store] : stores_) {
      if (store.producer != nullptr) store.elements = nullptr;
    }
  }

  Scalar read(Symbol name, const Shape& index) {
    Store& store = stores_.at(name);
    const int64_t offset = offset_of(*store.tensor, index);
    // On demand, a recurrence would recurse as deep as it is long.
    if (store.producer != nullptr && store.cache.empty() && store.producer->is_recurrence()) {
      const Stage* first = store.producer;
      while (!first->shared_axes.empty()) --first;
      run(systems_of(stages_.subspan(first - stages_.data())).front());
    }
    if (store.producer == nullptr) return Scalar::read(store.tensor->type, store.elements, offset);
    if (const auto found = store.cache.find(offset); found != store.cache.end()) return found->second;
    Frame frame;
    const std::vector<Symbol>& outputs = store.producer->outputs;
    const auto position = std::ranges::find(outputs, name) - outputs.begin();
    return store.cache[offset] = compute(*store.producer, index, frame)[position];
  }

 private:
  struct Store {
    const Tensor* tensor = nullptr;
    /// Null once `elements` holds the whole tensor.
    const Stage* producer = nullptr;
    void* elements = nullptr;
    std::shared_ptr<void> owned;
    std::unordered_map<int64_t, Scalar> cache;
  };

  using Frame = std::vector<std::pair<Symbol, Scalar>>;
  /// The position and the value of each shared axis around.
  using Turn = std::map<size_t, int64_t>;

  void take_turns(std::span<const Stage> system, Turn& turn) {
    if (system.size() == 1) return run_in_turn(system.front(), turn);
    const size_t depth = turn.size();
    const auto [position, axis] = shared_axis_of(system, depth);
    const std::vector<std::span<const Stage>> parts = systems_of(system, depth + 1);
    for (int64_t count = 0; count < axis.extent; ++count) {
      turn[position] = axis.is_backward ? axis.extent - 1 - count : count;
      for (const std::span<const Stage> part : parts) take_turns(part, turn);
    }
    turn.erase(position);
  }

  void run_in_turn(const Stage& stage, const Turn& turn) {
    Shape point;
    std::vector<size_t> free;
    for (const Axis& axis : stage.axes) {
      const auto shared = turn.find(point.size());
      if (shared == turn.end()) free.push_back(point.size());
      point.push_back(shared == turn.end() ? start_of(axis) : shared->second);
      if (point.back() < 0 || point.back() >= axis.extent) return;
    }
    Frame frame;
    do {
      const std::vector<Scalar> results = compute(stage, point, frame);
      for (size_t i = 0; i < results.size(); ++i) {
        const Store& store = stores_.at(stage.outputs[i]);
        results[i].write(store.elements, offset_of(*store.tensor, point));
      }
    } while (step_to_next(point, stage.axes, free));
  }

  /// Binds a reduction's axes to each of their points in turn, but for those that its limits leave out.
  template <typename Action>
  void for_each_term(const Stage& stage, size_t depth, Frame& frame, const Action& action) {
    const std::vector<Axis>& axes = reduction_of(stage).axes;
    if (depth == axes.size()) return action();
    int64_t first = 0;
    int64_t end = axes[depth].extent;
    if (depth + 1 == axes.size()) {
      auto known = limits_.find(&stage);
      if (known == limits_.end()) known = limits_.emplace(&stage, limits_of(stage)).first;
      for (const Limit& limit : known->second) {
        const int64_t value = evaluate(limit.value, frame).integer();
        (limit.is_upper ? end : first) = limit.is_upper ? std::min(end, value) : std::max(first, value);
      }
    }
    for (int64_t step = first; step < end; ++step) {
      frame.resize(stage.axes.size() + depth);
      frame.emplace_back(axes[depth].name, Scalar::from_integer(DType::I64, step));
      for_each_term(stage, depth + 1, frame, action);
    }
  }

  static int64_t offset_of(const Tensor& tensor, const Shape& index) {
    int64_t offset = 0;
    for (size_t d = 0; d < index.size(); ++d) {
      invariant(index[d] >= 0 && index[d] < tensor.shape[d], "a read is out of bounds");
      offset += index[d] * tensor.strides[d];
    }
    return offset;
  }

  static void bind(Frame& frame, const std::vector<Axis>& axes, const Shape& point) {
    for (size_t d = 0; d < axes.size(); ++d) {
      frame.emplace_back(axes[d].name, Scalar::from_integer(DType::I64, point[d]));
    }
  }

  std::vector<Scalar> compute(const Stage& stage, const Shape& point, Frame& frame) {
    frame.clear();
    bind(frame, stage.axes, point);
    std::vector<Scalar> results(stage.outputs.size());
    const auto evaluate_into_results = [&](const std::vector<Expr>& exprs) {
      for (size_t i = 0; i < exprs.size(); ++i) results[i] = evaluate(exprs[i], frame);
    };
    if (!stage.reduction) {
      evaluate_into_results(stage.values);
      return results;
    }
    const Combiner& combiner = stage.reduction->combiner;
    evaluate_into_results(combiner.initial);
    if (points_of(stage.reduction->axes) == 0) return results;
    const std::optional<Op> op = combiner.builtin();
    const DType type = results.front().type();
    // Floats are folded in f64, so that this is at least as accurate as any schedule.
    const bool is_wide = op && is_float(type);
    if (is_wide) results.front() = results.front().cast(DType::F64);
    for_each_term(stage, 0, frame, [&] {
      if (is_wide) {
        results.front() = apply(*op, results.front(), evaluate(stage.values.front(), frame).cast(DType::F64));
        return;
      }
      for (size_t i = 0; i < results.size(); ++i) {
        frame.emplace_back(combiner.accumulated[i], results[i]);
        const Scalar next = evaluate(stage.values[i], frame);
        frame.emplace_back(combiner.next[i], next);
      }
      evaluate_into_results(combiner.result);
    });
    results.front() = results.front().cast(type);
    return results;
  }

  Scalar evaluate(const Expr& expr, const Frame& frame) {
    const auto operand = [&](size_t position) { return evaluate(expr.arg(position), frame); };
    switch (expr.op()) {
      case Op::Const: return expr.value();
      case Op::Var: return std::ranges::find(frame, expr.name(), &Frame::value_type::first)->second;
      case Op::Load:
      case Op::GuardedLoad: {
        Shape index(expr.args().size());
        for (size_t d = 0; d < index.size(); ++d) index[d] = operand(d).integer();
        return read(expr.name(), index);
      }
      case Op::CheckIndex: {
        const Scalar index = operand(0);
        const int64_t extent = expr.arg(1).value().integer();
        if (index.integer() < 0 || index.integer() >= extent)
          fail("{}", describe_stray_index(index.integer(), extent));
        return index;
      }
      case Op::Cast: return operand(0).cast(expr.type());
      case Op::Select: return operand(operand(0).integer() != 0 ? 1 : 2);
      default: return apply_to_operands(expr, operand);
    }
  }

  std::span<const Stage> stages_;
  std::unordered_map<Symbol, Store> stores_;
  std::unordered_map<const Stage*, std::vector<Limit>> limits_;
};

}  // namespace

void interpret(const Computation& computation, std::span<void* const> arguments) {
  Interpreter interpreter(computation, arguments);
  for (const std::span<const Stage> system : systems_of(computation.stages)) interpreter.run(system);
}

Scalar interpret_element(const Computation& computation, std::span<void* const> arguments, Symbol tensor,
                         const Shape& index) {
  Interpreter interpreter(computation, arguments);
  interpreter.detach_outputs();
  return interpreter.read(tensor, index);
}

}  // namespace lw::inline ir
