#include "frontend/onnx/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/context.h"
#include "frontend/onnx/file.h"
#include "frontend/onnx/import_node.h"
#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

/// Follows the inputs that operators need as constants back to the model's own.
std::vector<size_t> find_shape_deciding_inputs(const ModelFile& file) {
  std::unordered_set<std::string_view> deciding;
  const auto decides = [&](const std::string& name) { return !name.empty() && deciding.contains(name); };
  for (const FileNode& node : std::views::reverse(file.nodes)) {
    const Operator& op = *find_operator(node.op);
    const bool result_decides = std::ranges::any_of(node.outputs, decides);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const bool read = std::ranges::count(op.unread_inputs, position) == 0;
      if ((result_decides && read) || std::ranges::count(op.constant_inputs, position) > 0) {
        deciding.insert(node.inputs[position]);
      }
    }
  }
  std::vector<size_t> positions = ops::dimensions(0, file.inputs.size());
  std::erase_if(positions, [&](size_t position) { return !decides(file.inputs[position].name); });
  return positions;
}

/// The values of a graph, by their names in the file.
class GraphScope {
 public:
  GraphScope(const ModelFile& file, graph::Graph& graph) : file_(file), graph_(graph) {}

  void define(const std::string& name, const Imported& imported) {
    values_.emplace(name, imported);
    graph_.name(imported.value, name);
  }

  /// Nothing for one that is skipped, or lies in a branch that is not taken.
  [[nodiscard]] std::optional<Imported> find(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] graph::ValueId operator[](const std::string& name) const {
    if (const std::optional<Imported> found = find(name)) return found->value;
    fail("the value {:?} is not defined", name);
  }

  void import(const FileNode& node) {
    if (!is_taken(node.branch)) return;
    ImportedList inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? std::nullopt : find(name));
    auto name = node.outputs.begin();
    for (const std::optional<Imported>& output : import_node(node, inputs, graph_)) {
      if (output && !name->empty()) define(*name, *output);
      ++name;
    }
  }

 private:
  [[nodiscard]] bool is_taken(std::optional<size_t> position) const {
    if (!position) return true;
    const Branch& branch = file_.branches[*position];
    return is_taken(branch.parent) && known_condition(graph_, (*this)[branch.condition]) == branch.when;
  }

  const ModelFile& file_;
  graph::Graph& graph_;
  std::unordered_map<std::string_view, Imported> values_;
};

}  // namespace

struct OnnxModel::State {
  ModelFile file;
  std::vector<size_t> shape_deciding_inputs;
};

OnnxModel::OnnxModel(ModelFile file) {
  State state{.file = std::move(file)};
  state.shape_deciding_inputs = find_shape_deciding_inputs(state.file);
  state_ = std::make_shared<const State>(std::move(state));
}

OnnxModel::OnnxModel(const std::filesystem::path& file) : OnnxModel(read_model_file(file)) {}

OnnxModel OnnxModel::from_bytes(std::string_view bytes) { return OnnxModel(read_model_bytes(bytes)); }

const loopwright::ModelMetadata& OnnxModel::metadata() const { return state_->file.metadata; }

const std::vector<loopwright::TensorInfo>& OnnxModel::inputs() const { return state_->file.inputs; }

const std::vector<loopwright::TensorInfo>& OnnxModel::outputs() const { return state_->file.outputs; }

const std::vector<size_t>& OnnxModel::shape_deciding_inputs() const { return state_->shape_deciding_inputs; }

graph::Graph OnnxModel::graph(const std::vector<Sizes>& sizes, const loopwright::NamedArrays& values,
                              graph::ConstantEvaluator evaluator) const {
  const ModelFile& file = state_->file;
  invariant(sizes.size() == file.inputs.size(), "there is a shape for each input");
  graph::Graph graph(std::move(evaluator));
  GraphScope scope(file, graph);
  for (size_t position = 0; position < sizes.size(); ++position) {
    const loopwright::TensorInfo& input = file.inputs[position];
    graph::ValueId value = graph.add_input(input.name, ops::TensorType::of(input.type, sizes[position]));
    if (std::ranges::binary_search(shape_deciding_inputs(), position)) {
      const auto given = values.find(input.name);
      if (given == values.end())
        fail("the input {:?} decides a shape, so its value must be given", input.name);
      value = graph.add_constant(copy_of(given->second));
    }
    scope.define(input.name, {value});
  }
  for (const auto& [name, data] : file.initializers) scope.define(name, {graph.add_constant(data)});
  for (const FileNode& node : file.nodes) {
    in_context(describe(node), [&] { scope.import(node); });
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

}  // namespace lw::importer
