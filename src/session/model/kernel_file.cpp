#include "session/model/kernel_file.h"

#include "compiler/ir/printer.h"
#include "frontend/lang/kernel_sizes.h"
#include "frontend/lang/parse.h"
#include "frontend/ops/variants.h"
#include "session/model/precision.h"
#include "session/model/variant_line.h"
#include "support/base/read_text.h"

namespace lw::model {
namespace {

/// Arrays are dense, so a tensor with strides of its own is passed as the flat memory that it spans.
Shape array_shape(const Tensor& tensor) {
  return tensor.strides == row_major_strides(tensor.shape) ? tensor.shape : Shape{tensor.footprint()};
}

struct Text {
  std::string text;
  /// What errors call it.
  std::string origin;
};

/// The schedule that takes the place of a kernel's own; empty for none.
Text separate_schedule(const std::string& given, const std::filesystem::path& file) {
  if (file.empty()) return {given, "schedule"};
  if (!given.empty()) fail("the kernel is given a schedule both as text and in the file {}", file.string());
  const std::string text = read_text(file);
  // An empty file is a schedule of no steps, rather than no schedule.
  return {text.empty() ? "\n" : text, file.string()};
}

/// One call, whose operands are the model's inputs and outputs.
ModelPlan plan_with_call(const Computation& computation) {
  ModelPlan result;
  graph::Call call{.task = 0};
  size_t inputs = 0;
  for (const Tensor& argument : computation.arguments()) {
    if (argument.role != Role::Output) {
      call.operands.push_back({graph::Operand::Space::Input, inputs++});
      continue;
    }
    call.operands.push_back({graph::Operand::Space::Output, result.outputs.size()});
    call.nodes.push_back(argument.name.str());
    const Shape shape = array_shape(argument);
    result.outputs.push_back({argument.name.str(), argument.type, shape, shape != argument.shape,
                              argument.unpadded ? argument.unpadded->sizes : Sizes()});
  }
  result.plan.calls.push_back(std::move(call));
  return result;
}

class KernelFile final : public Model {
 public:
  KernelFile(std::string task_name, Text kernel, Text schedule, const Options& options, bool frees_sizes)
      : task_name_(std::move(task_name)),
        kernel_(std::move(kernel)),
        schedule_(std::move(schedule)),
        precision_(precision_for(options)),
        sizes_(kernel_.text, kernel_.origin, options.dims,
               [&](const std::string& size) { return frees_sizes || options.ranges.contains(size); }) {
    if (sizes_.has_free_sizes()) {
      declare(lang::parse_arguments(kernel_.text, kernel_.origin, sizes_.example()));
    } else {
      fixed_ = plans_at(sizes_.example());
      declare(fixed_->plain.without_variant(0).arguments());
    }
  }

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return inputs_; }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return outputs_; }
  [[nodiscard]] std::span<const size_t> shape_deciding_inputs() const override { return {}; }
  [[nodiscard]] std::set<std::string> dimension_names() const override { return sizes_.names(); }

  [[nodiscard]] ModelPlan plan(const std::vector<Shape>& shapes, const NamedArrays& /*values*/,
                               graph::PlanMode mode) const override {
    std::map<Symbol, Sizes> given;
    for (size_t i = 0; !fixed_ && i < shapes.size(); ++i) given.emplace(inputs_[i].name, sizes_of(shapes[i]));
    const Plans plans = fixed_ ? *fixed_ : plans_at(sizes_.solve(given).sizes);
    if (!fixed_) require_arguments(plans.plain.without_variant(0), shapes);
    return mode == graph::PlanMode::Plain ? plans.plain : plans.optimised;
  }

  [[nodiscard]] ModelPlan open_plan(ShapeRange range) const override {
    if (!schedule_.text.empty() || lang::has_schedule(kernel_.text, kernel_.origin))
      fail("a kernel with a written schedule cannot keep sizes open");
    // The first round ties together the dimensions that follow from one size.
    range.narrow(as_assumptions(solve(range).conditions));
    if (!range.is_worth_having()) fail("no size that changes can stay open");
    const auto [sizes, conditions] = solve(range);
    const auto [computation, assumptions] = lang::parse_open_kernel(kernel_.text, kernel_.origin, sizes);
    range.require(as_assumptions(conditions));
    range.require(as_assumptions(assumptions));
    require_arguments(computation, {});

    ModelPlan result = plan_with_call(computation);
    result.plan.tasks.push_back({{{with_canonical_names(computation)}}, task_name_, 1});
    result.plan.has_room = true;
    result.range = std::move(range);
    return result;
  }

  /// The text is read anew for each size that an open plan leaves out, so one tells nothing of another.
  [[nodiscard]] std::vector<graph::Assumption> assumptions_at(const ShapeRange& range) const override {
    std::vector<graph::Assumption> assumptions;
    for (const auto& [number, slot] : range.slots())
      assumptions.push_back({equal(slot.size, range.example_slots()[number])});
    return assumptions;
  }

 private:
  struct Plans {
    ModelPlan optimised;
    /// Without a variant or a schedule.
    ModelPlan plain;
  };

  static std::vector<graph::Assumption> as_assumptions(const std::vector<Expr>& conditions) {
    std::vector<graph::Assumption> assumptions;
    assumptions.reserve(conditions.size());
    for (const Expr& condition : conditions) assumptions.push_back({condition});
    return assumptions;
  }

  [[nodiscard]] lang::KernelSizes::Solution solve(const ShapeRange& range) const {
    std::map<Symbol, Sizes> shapes;
    auto next = range.formulas().begin();
    for (const int64_t rank : range.example().ranks) {
      shapes.emplace(inputs_[shapes.size()].name, Sizes(next, next + rank));
      next += rank;
    }
    return sizes_.solve(shapes);
  }

  void declare(const std::vector<Tensor>& arguments) {
    for (const Tensor& argument : arguments) {
      const bool is_output = argument.role == Role::Output;
      const Shape shape = array_shape(argument);
      TensorInfo info{argument.name.str(), argument.type, {shape.begin(), shape.end()}};
      for (size_t d = 0; !fixed_ && d < shape.size(); ++d) {
        const std::optional<std::string> name = sizes_.name_of_dimension(argument.name, d);
        if (name || is_output) info.shape[d] = name.value_or("");
      }
      (is_output ? outputs_ : inputs_).push_back(std::move(info));
    }
  }

  /// Sizes may also decide how often a repeat declares an argument, or the shape of one that has strides.
  void require_arguments(const Computation& computation, const std::vector<Shape>& shapes) const {
    const std::vector<Tensor> arguments = computation.arguments();
    if (arguments.size() != inputs_.size() + outputs_.size())
      fail("the number of the kernel's inputs and outputs depends on its sizes, so give those with dims");
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (array_shape(arguments[i]) != shapes[i])
        fail("input '{}' has shape {}, but at the sizes that the other inputs give, the kernel expects {}",
             inputs_[i].name, shape_text(shapes[i]), shape_text(array_shape(arguments[i])));
    }
  }

  [[nodiscard]] Plans plans_at(const lang::GivenSizes& sizes) const {
    NamedSizes dims;
    for (const auto& [name, size] : sizes) dims.emplace(name, size.value().integer());
    std::string steps = schedule_.text;
    const std::string variant = take_variant_name(steps);
    lang::KernelSource source = lang::parse_kernel(kernel_.text, kernel_.origin, dims,
                                                   variant.empty() ? steps : "\n", schedule_.origin);
    const Computation& computation = source.computation;

    ModelPlan plan = plan_with_call(computation);
    ModelPlan plain = plan;
    plain.plan.tasks.push_back({{{computation}}, task_name_, 1});
    // The arguments keep the user's names.
    if (!variant.empty()) {
      plan.replaced = computation;
      source = lang::parse_kernel(to_text(variant_named(computation, variant)), variant, {}, steps,
                                  schedule_.origin);
    }
    Task task = source.schedule
                    ? Task{{computation}}
                    : ops::with_variants(with_canonical_names(computation), graph::splitting_for(precision_));
    plan.plan.tasks.push_back({std::move(task), task_name_, 1});
    plan.as_written = computation;
    plan.written_variant = variant;
    plan.sketch = std::move(source.schedule);
    return {std::move(plan), std::move(plain)};
  }

  std::string task_name_;
  Text kernel_;
  Text schedule_;
  graph::Precision precision_;
  lang::KernelSizes sizes_;
  /// If the inputs decide no size.
  std::optional<Plans> fixed_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace

std::unique_ptr<Model> open_kernel_file(const std::filesystem::path& file, const Options& options) {
  const Text kernel{read_text(file), file.string()};
  return std::make_unique<KernelFile>(file.stem().string(), kernel,
                                      separate_schedule("", options.schedule_file), options, false);
}

std::unique_ptr<Model> open_kernel_text(const loopwright::KernelText& kernel, const Options& options,
                                        const std::string& name) {
  return std::make_unique<KernelFile>(name, Text{kernel.text, "kernel"},
                                      separate_schedule(kernel.schedule, options.schedule_file), options,
                                      kernel.takes_sizes_from_inputs);
}

}  // namespace lw::model
