#include "session/model/kernel_file.h"

#include "compiler/ir/printer.h"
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

class KernelFile final : public Model {
 public:
  KernelFile(std::string task_name, const Text& kernel, const Text& schedule, const Options& options) {
    NamedSizes dims = options.dims;
    for (std::string& name : lang::size_names(kernel.text, kernel.origin)) sizes_.insert(std::move(name));
    std::erase_if(dims, [&](const auto& dim) { return !sizes_.contains(dim.first); });
    std::string steps = schedule.text;
    const std::string variant = take_variant_name(steps);
    lang::KernelSource source =
        lang::parse_kernel(kernel.text, kernel.origin, dims, variant.empty() ? steps : "\n", schedule.origin);
    const Computation& computation = source.computation;

    graph::Call call{.task = 0};
    for (const Tensor& argument : computation.arguments()) {
      const bool is_output = argument.role == Role::Output;
      std::vector<TensorInfo>& side = is_output ? outputs_ : inputs_;
      const Shape shape = array_shape(argument);
      call.operands.push_back(
          {is_output ? graph::Operand::Space::Output : graph::Operand::Space::Input, side.size()});
      side.push_back({argument.name.str(), argument.type, {shape.begin(), shape.end()}});
      if (is_output) {
        plan_.outputs.push_back({argument.name.str(), argument.type, shape, shape != argument.shape});
        call.nodes.push_back(argument.name.str());
      }
    }
    plan_.plan.calls.push_back(std::move(call));
    plain_ = plan_;
    plain_.plan.tasks.push_back({{{computation}}, task_name, 1});
    // The arguments keep the user's names.
    if (!variant.empty()) {
      plan_.replaced = computation;
      source = lang::parse_kernel(to_text(variant_named(computation, variant)), variant, {}, steps,
                                  schedule.origin);
    }
    Task task = source.schedule ? Task{{computation}}
                                : ops::with_variants(with_canonical_names(computation),
                                                     graph::splitting_for(precision_for(options)));
    plan_.plan.tasks.push_back({std::move(task), std::move(task_name), 1});
    plan_.as_written = computation;
    plan_.written_variant = variant;
    plan_.sketch = std::move(source.schedule);
  }

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return inputs_; }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return outputs_; }
  [[nodiscard]] std::span<const size_t> shape_deciding_inputs() const override { return {}; }
  [[nodiscard]] std::set<std::string> dimension_names() const override { return sizes_; }
  [[nodiscard]] ModelPlan plan(const std::vector<Shape>& /*shapes*/, const NamedArrays& /*values*/,
                               graph::PlanMode mode) const override {
    return mode == graph::PlanMode::Plain ? plain_ : plan_;
  }

 private:
  std::set<std::string> sizes_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  ModelPlan plan_;
  /// Without a variant or a schedule.
  ModelPlan plain_;
};

}  // namespace

std::unique_ptr<Model> open_kernel_file(const std::filesystem::path& file, const Options& options) {
  const Text kernel{read_text(file), file.string()};
  return std::make_unique<KernelFile>(file.stem().string(), kernel,
                                      separate_schedule("", options.schedule_file), options);
}

std::unique_ptr<Model> open_kernel_text(const loopwright::KernelText& kernel, const Options& options,
                                        const std::string& name) {
  return std::make_unique<KernelFile>(name, Text{kernel.text, "kernel"},
                                      separate_schedule(kernel.schedule, options.schedule_file), options);
}

}  // namespace lw::model
