#include "compiler/ir/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/ir/apply.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

/// Moves to the next point in row-major order; false after the last.
bool step_to_next(std::span<int64_t> point, const std::vector<Axis>& axes) {
  for (size_t d = axes.size(); d-- > 0;) {
    if (++point[d] < axes[d].extent) return true;
    point[d] = 0;
  }
  return false;
}

class Interpreter {
 public:
  Interpreter(const Computation& computation, std::span<void* const> arguments) {
    for (const Tensor& tensor : computation.tensors) {
      stores_[tensor.name] = {.tensor = &tensor, .producer = computation.producer(tensor.name)};
    }
    const std::vector<Tensor> declared = computation.arguments();
    invariant(declared.size() == arguments.size(), "wrong number of arguments");
    for (size_t i = 0; i < declared.size(); ++i) stores_[declared[i].name].elements = arguments[i];
  }

  /// Computes every point of a stage into memory.
  void run(const Stage& stage) {
    for (const Symbol output : stage.outputs) {
      Store& store = stores_.at(output);
      store.producer = nullptr;
      if (store.elements != nullptr) continue;
      store.owned = allocate(store.tensor->footprint() * size_of(store.tensor->type));
      store.elements = store.owned.get();
    }
    if (element_count(extents_of(stage.axes)) == 0) return;
    Shape point(stage.axes.size(), 0);
    Frame frame;
    do {
      const std::vector<Scalar> results = compute(stage, point, frame);
      for (size_t i = 0; i < results.size(); ++i) {
        const Store& store = stores_.at(stage.outputs[i]);
        results[i].write(store.elements, offset_of(*store.tensor, point));
      }
    } while (step_to_next(point, stage.axes));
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
    if (store.producer != nullptr && store.cache.empty() && store.producer->is_recurrence())
      run(*store.producer);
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
    const auto& [axes, combiner] = *stage.reduction;
    evaluate_into_results(combiner.initial);
    if (element_count(extents_of(axes)) == 0) return results;
    const std::optional<Op> op = combiner.builtin();
    const DType type = results.front().type();
    // Floats are folded in f64, so that this is at least as accurate as any schedule.
    const bool is_wide = op && is_float(type);
    if (is_wide) results.front() = results.front().cast(DType::F64);
    Shape step(axes.size(), 0);
    do {
      frame.resize(stage.axes.size());
      bind(frame, axes, step);
      if (is_wide) {
        results.front() = apply(*op, results.front(), evaluate(stage.values.front(), frame).cast(DType::F64));
        continue;
      }
      for (size_t i = 0; i < results.size(); ++i) {
        frame.emplace_back(combiner.accumulated[i], results[i]);
        const Scalar next = evaluate(stage.values[i], frame);
        frame.emplace_back(combiner.next[i], next);
      }
      evaluate_into_results(combiner.result);
    } while (step_to_next(step, axes));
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
        if (index.integer() < 0 || index.integer() >= extent) {
          fail("the index {} is out of range for a dimension of {}", index.integer(), extent);
        }
        return index;
      }
      case Op::Cast: return operand(0).cast(expr.type());
      case Op::Select: return operand(operand(0).integer() != 0 ? 1 : 2);
      default:
        return expr.args().size() == 1 ? apply(expr.op(), operand(0))
                                       : apply(expr.op(), operand(0), operand(1));
    }
  }

  std::unordered_map<Symbol, Store> stores_;
};

}  // namespace

void interpret(const Computation& computation, std::span<void* const> arguments) {
  Interpreter interpreter(computation, arguments);
  for (const Stage& stage : computation.stages) interpreter.run(stage);
}

Scalar interpret_element(const Computation& computation, std::span<void* const> arguments, Symbol tensor,
                         const Shape& index) {
  Interpreter interpreter(computation, arguments);
  interpreter.detach_outputs();
  return interpreter.read(tensor, index);
}

}  // namespace lw::inline ir
