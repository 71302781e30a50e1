#include "compiler/codegen/random_computation.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/ranges.h"

namespace lw::testing {
namespace {

class Generator {
 public:
  explicit Generator(Dice& dice)
      : dice_(dice),
        type_(dice.pick({DType::F32, DType::F32, DType::F32, DType::F64, DType::I32, DType::I64})) {}

  Computation generate() {
    const int64_t stages = dice_.between(1, 4);
    for (int64_t s = 0; s < stages; ++s) {
      const bool is_output = s == stages - 1 || dice_.one_in(8);
      add_stage(fmt::format("s{}", s), is_output ? Role::Output : Role::Temporary);
    }
    validate(result_);
    return result_;
  }

 private:
  std::vector<Axis> draw_axes(char letter, int64_t count) {
    std::vector<Axis> axes;
    for (int64_t d = 0; d < count; ++d) {
      const int64_t extent = count < 3 && letter == 'i'
                                 ? dice_.pick({1, 2, 3, 5, 7, 8, 13, 16, 17, 23, 31, 37})
                                 : dice_.pick({1, 2, 3, 4, 5, 7, 9, 11});
      axes.push_back({fmt::format("{}{}", letter, d), extent});
    }
    return axes;
  }

  /// Dimensions in any order, now and then with gaps.
  Shape draw_strides(const Shape& shape) {
    std::vector<size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    Shape strides(shape.size());
    int64_t stride = 1;
    for (const size_t d : dice_.shuffled(order)) {
      strides[d] = stride + (dice_.one_in(4) ? 1 : 0);
      stride = strides[d] * shape[d];
    }
    return strides;
  }

  Expr number(int64_t value) const { return Expr(Scalar::from_integer(type_, value)); }

  Expr small(const Expr& value) const { return minimum(maximum(value, number(-9)), number(9)); }

  Expr draw_index() {
    if (axes_.empty()) return 0;
    Expr a = dice_.pick(axes_).var();
    const Expr b = dice_.pick(axes_).var();
    const int64_t c = dice_.between(1, 3);
    switch (dice_.between(0, 13)) {
      case 0: return a + b - c;
      case 1: return a * 2 + b;
      case 2: return a / (c + 1);
      case 3: return (a + b) % (c + 1);
      case 4: return 6 - a;
      case 5: return a - c;
      case 6: return c - 1;
      default: return a;
    }
  }

  Expr read_new_input() {
    std::vector<Expr> indices;
    Shape shape;
    for (int64_t d = dice_.between(0, 3); d > 0; --d) {
      indices.push_back(draw_index());
      shape.push_back(std::max<int64_t>(ranges_.of(indices.back()).hi + (dice_.one_in(5) ? 0 : 1), 1));
    }
    const Symbol name = fmt::format("in{}", result_.tensors.size());
    result_.add_input(name, type_, shape, dice_.one_in(3) ? Role::Constant : Role::Input);
    if (dice_.one_in(3)) result_.tensor(name).strides = draw_strides(shape);
    return read(result_.tensor(name), indices);
  }

  Expr read_stage() {
    const Stage stage = dice_.one_in(3) ? dice_.pick(result_.stages) : result_.stages.back();
    const Tensor tensor = result_.tensor(dice_.pick(stage.outputs));
    std::vector<Expr> indices;
    const bool pointwise = !dice_.one_in(3) && axes_.size() >= tensor.shape.size();
    while (indices.size() < tensor.shape.size())
      indices.push_back(pointwise ? axes_[indices.size()].var() : draw_index());
    if (!indices.empty() && dice_.one_in(12)) {
      const Expr from_data = Expr::cast(DType::I64, read_new_input());
      indices[0] = check_index(from_data % tensor.shape[0], tensor.shape[0]);
    }
    if (!indices.empty() && dice_.one_in(12)) {
      const Expr index = indices[0];
      indices[0] = check_index(index, tensor.shape[0]);
      return select(index >= 0 && index < tensor.shape[0], small(read(tensor, indices)), number(0));
    }
    return small(read(tensor, indices));
  }

  /// Pads, wraps or clamps the indices that would be out of bounds.
  Expr read(const Tensor& tensor, std::vector<Expr> indices) {
    std::optional<Expr> inside;
    for (size_t d = 0; d < indices.size(); ++d) {
      const Interval values = ranges_.of(indices[d]);
      const int64_t extent = tensor.shape[d];
      if (values.lo >= 0 && values.hi < extent) continue;
      if (dice_.one_in(4)) {
        indices[d] = dice_.one_in(2) ? indices[d] % extent : maximum(minimum(indices[d], extent - 1), 0);
      } else {
        const Expr fits = indices[d] >= 0 && indices[d] < extent;
        inside = inside ? *inside && fits : fits;
      }
    }
    const Expr value = Expr::cast(type_, tensor(indices));
    return inside ? select(*inside, value, number(dice_.between(-1, 1))) : value;
  }

  Expr draw_value(int depth) {
    if (depth == 0) {
      if (dice_.one_in(12)) return small(Expr::cast(type_, draw_index()));
      return result_.stages.empty() || dice_.one_in(3) ? read_new_input() : read_stage();
    }
    const Expr a = draw_value(depth - 1);
    const Expr b = draw_value(static_cast<int>(dice_.between(0, depth - 1)));
    if (dice_.one_in(8)) return select(a < b, draw_value(0), -a);
    return Expr::make(dice_.pick({Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Max, Op::Min}), {a, b});
  }

  void enter(const std::vector<Axis>& axes) {
    axes_ = axes;
    ranges_ = {};
    for (const Axis& axis : axes) ranges_.set(axis.name, {0, axis.extent - 1});
  }

  Expr read_earlier_point(Symbol name) {
    std::vector<Expr> indices = vars_of(axes_);
    const auto first = static_cast<size_t>(dice_.between(0, static_cast<int64_t>(indices.size()) - 1));
    Expr inside = boolean(true);
    for (size_t d = first; d < indices.size(); ++d) {
      indices[d] = indices[d] + (d == first ? dice_.between(-2, -1) : dice_.between(-1, 1));
      inside = inside && indices[d] >= 0 && indices[d] < axes_[d].extent;
    }
    return select(inside, Expr::load(name, type_, indices), number(1));
  }

  static Combiner argmax(DType type) {
    const Expr best = Expr::var("best", type);
    const Expr value = Expr::var("value", type);
    return {.initial = {Expr(Scalar::lowest(type)), 0},
            .accumulated = {"best", "best_at"},
            .next = {"value", "at"},
            .result = {select(best < value, value, best),
                       select(best < value, Expr::var("at"), Expr::var("best_at"))}};
  }

  void add_stage(Symbol name, Role role) {
    const bool same_axes = !result_.stages.empty() && dice_.one_in(2);
    Stage stage{
        {name},
        same_axes ? result_.stages.back().axes : draw_axes('i', dice_.pick({0, 1, 1, 2, 2, 2, 2, 3, 3}))};
    const int64_t kind = dice_.between(0, 9);
    if (kind < 4) {
      const Op combine = dice_.pick({Op::Add, Op::Add, Op::Max, Op::Min});
      stage.reduction = {draw_axes('k', dice_.between(1, 2)),
                         kind == 0 ? argmax(type_) : Combiner::of(combine, type_)};
    }
    enter(stage.all_axes());
    stage.values = {draw_value(static_cast<int>(dice_.between(0, 2)))};
    if (kind == 0) {
      stage.outputs.emplace_back(name.str() + "_at");
      stage.values.push_back(axes_.back().var());
    } else if (kind == 9 && !axes_.empty()) {
      const Expr first = read_earlier_point(name);
      stage.values[0] = small(stage.values[0] + first - read_earlier_point(name));
    }
    result_.add_stage(stage, role);
    if (role != Role::Output || !dice_.one_in(3)) return;
    const Shape strides = draw_strides(extents_of(stage.axes));
    for (const Symbol output : stage.outputs) result_.tensor(output).strides = strides;
  }

  Dice& dice_;
  DType type_;
  Computation result_;
  std::vector<Axis> axes_;
  Ranges ranges_;
};

}  // namespace

Computation random_computation(Dice& dice) { return Generator(dice).generate(); }

}  // namespace lw::testing
