#include "session/kernel_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/lexer.h"
#include "lang/parse.h"

namespace lw {
namespace {

/// Reads one byte more than the parser takes, so that a huge file is refused without being loaded.
std::string read_text(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMaxTextBytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    fail("cannot read {}: {}", file.string(), std::generic_category().message(errno));
  }
  text.resize(static_cast<size_t>(stream.gcount()));
  return text;
}

/// Arrays are dense, so a tensor with strides of its own is passed as the flat memory that it spans.
Shape array_shape(const Tensor& tensor) {
  return tensor.strides == row_major_strides(tensor.shape) ? tensor.shape : Shape{tensor.footprint()};
}

class KernelFile final : public Model {
 public:
  KernelFile(const std::filesystem::path& file, NamedSizes dims) {
    const std::string text = read_text(file);
    for (std::string& name : size_names(text, file.string())) sizes_.insert(std::move(name));
    std::erase_if(dims, [&](const auto& dim) { return !sizes_.contains(dim.first); });
    const Computation computation = parse_computation(text, file.string(), dims);

    Call call{.task = 0};
    for (const Tensor& argument : computation.arguments()) {
      const bool is_output = argument.role == Role::Output;
      std::vector<TensorInfo>& side = is_output ? outputs_ : inputs_;
      const Shape shape = array_shape(argument);
      call.operands.push_back({is_output ? Operand::Space::Output : Operand::Space::Input, side.size()});
      side.push_back({argument.name.str(), argument.type, {shape.begin(), shape.end()}});
      if (is_output) {
        plan_.outputs.push_back({argument.name.str(), argument.type, shape, shape != argument.shape});
        call.nodes.push_back(argument.name.str());
      }
    }
    plan_.plan.tasks.push_back({Task{{with_canonical_names(computation)}}, file.stem().string(), 1});
    plan_.plan.calls.push_back(std::move(call));
  }

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return inputs_; }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return outputs_; }
  [[nodiscard]] std::span<const size_t> shape_deciding_inputs() const override { return {}; }
  [[nodiscard]] std::set<std::string> dimension_names() const override { return sizes_; }
  [[nodiscard]] ModelPlan plan(const std::vector<Shape>& /*shapes*/, const NamedArrays& /*values*/,
                               PlanMode /*mode*/) const override {
    return plan_;
  }

 private:
  std::set<std::string> sizes_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  ModelPlan plan_;
};

}  // namespace

std::unique_ptr<Model> open_kernel_file(const std::filesystem::path& file, const NamedSizes& dims) {
  return std::make_unique<KernelFile>(file, dims);
}

}  // namespace lw
