#include "onnx/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "onnx/context.h"
#include "onnx/file.h"
#include "onnx/node_reader.h"

namespace lw {
namespace {

using importer::FileNode;
using importer::ModelFile;

/// Follows the inputs that operators need as constants back to the model's own.
std::vector<size_t> find_shape_deciding_inputs(const ModelFile& file) {
  std::unordered_set<std::string_view> deciding;
  const auto decides = [&](const std::string& name) { return !name.empty() && deciding.contains(name); };
  for (const FileNode& node : std::views::reverse(file.nodes)) {
    const importer::Operator& op = *importer::find_operator(node.op);
    const bool result_decides = std::ranges::any_of(node.outputs, decides);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const bool read = std::ranges::count(op.unread_inputs, position) == 0;
      if ((result_decides && read) || std::ranges::count(op.constant_inputs, position) > 0) {
        deciding.insert(node.inputs[position]);
      }
    }
  }
  std::vector<size_t> positions = dimensions(0, file.inputs.size());
  std::erase_if(positions, [&](size_t position) { return !decides(file.inputs[position].name); });
  return positions;
}

Array copy_of(const Array& array) {
  Array copy(array.type(), array.shape());
  std::copy_n(array.data<std::byte>(), array.bytes(), copy.data<std::byte>());
  return copy;
}

/// The values of a graph, by their names in the file.
class Scope {
 public:
  explicit Scope(Graph& graph) : graph_(graph) {}

  void define(const std::string& name, ValueId value) {
    if (!values_.emplace(name, value).second) fail("the value {:?} is defined twice", name);
    graph_.name(value, name);
  }

  [[nodiscard]] ValueId operator[](const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail("the value {:?} is not defined before it is used", name);
    return found->second;
  }

  void import(const FileNode& node, int opset) {
    std::vector<std::optional<ValueId>> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : std::optional((*this)[name]));
    }
    importer::NodeReader reader(node, opset, std::move(inputs), graph_);
    auto name = node.outputs.begin();
    for (const std::optional<ValueId>& output : reader.run(importer::find_operator(node.op)->import)) {
      if (output && !name->empty()) define(*name, *output);
      ++name;
    }
  }

 private:
  Graph& graph_;
  std::unordered_map<std::string_view, ValueId> values_;
};

}  // namespace

struct OnnxModel::State {
  ModelFile file;
  std::vector<size_t> shape_deciding_inputs;
};

OnnxModel::OnnxModel(const std::filesystem::path& file) {
  State state{.file = importer::read_model_file(file)};
  state.shape_deciding_inputs = find_shape_deciding_inputs(state.file);
  state_ = std::make_shared<const State>(std::move(state));
}

const std::vector<loopwright::TensorInfo>& OnnxModel::inputs() const { return state_->file.inputs; }

const std::vector<loopwright::TensorInfo>& OnnxModel::outputs() const { return state_->file.outputs; }

const std::vector<size_t>& OnnxModel::shape_deciding_inputs() const { return state_->shape_deciding_inputs; }

Graph OnnxModel::graph(const std::vector<Shape>& shapes, const loopwright::NamedArrays& values) const {
  const ModelFile& file = state_->file;
  invariant(shapes.size() == file.inputs.size(), "there is a shape for each input");
  Graph graph;
  Scope scope(graph);
  for (size_t position = 0; position < shapes.size(); ++position) {
    const loopwright::TensorInfo& input = file.inputs[position];
    ValueId value = graph.add_input(input.name, input.type, shapes[position]);
    if (std::ranges::binary_search(shape_deciding_inputs(), position)) {
      const auto given = values.find(input.name);
      if (given == values.end())
        fail("the input {:?} decides a shape, so its value must be given", input.name);
      value = graph.add_constant(copy_of(given->second));
    }
    scope.define(input.name, value);
  }
  for (const auto& [name, data] : file.initializers) scope.define(name, graph.add_constant(data));
  for (const FileNode& node : file.nodes) {
    importer::in_context(describe(node), [&] { scope.import(node, file.opset); });
  }
  for (const loopwright::TensorInfo& output : file.outputs) {
    const DType type = graph.value(scope[output.name]).type;
    if (type != output.type) {
      fail("the output {:?} is declared as {}, but is {}", output.name, name_of(output.type), name_of(type));
    }
    graph.add_output(scope[output.name]);
  }
  return graph;
}

}  // namespace lw
