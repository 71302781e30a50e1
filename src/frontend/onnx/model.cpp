#include "frontend/onnx/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/context.h"
#include "frontend/onnx/decoder.h"
#include "frontend/onnx/file.h"
#include "frontend/onnx/fingerprint.h"
#include "frontend/onnx/flow.h"
#include "frontend/onnx/import_node.h"
#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

using NameSet = std::unordered_set<std::string_view>;

/// Follows the inputs that operators need as constants back through the nodes that give them.
void add_shape_deciding(const Body& body, NameSet& deciding) {
  const auto decides = [&](const std::string& name) { return !name.empty() && deciding.contains(name); };
  for (const FileNode& node : std::views::reverse(body.nodes)) {
    for (const Body& branch : node.bodies) {
      for (size_t position = 0; position < node.outputs.size(); ++position) {
        if (decides(node.outputs[position])) deciding.insert(branch.outputs[position]);
      }
      add_shape_deciding(branch, deciding);
    }
    const Operator& op = *find_operator(node.op);
    const bool result_decides = std::ranges::any_of(node.outputs, decides);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const bool read = std::ranges::count(op.unread_inputs, position) == 0;
      if ((result_decides && read) || std::ranges::count(op.constant_inputs, position) > 0)
        deciding.insert(node.inputs[position]);
    }
  }
}

std::vector<size_t> find_shape_deciding_inputs(const ModelFile& file) {
  NameSet deciding;
  add_shape_deciding(file.main, deciding);
  std::vector<size_t> positions = ops::dimensions(0, file.inputs.size());
  std::erase_if(positions, [&](size_t position) { return !deciding.contains(file.inputs[position].name); });
  return positions;
}

/// `given` with the type of an input, and with its shape if that is declared to hold as many elements.
Array fitted_to(const loopwright::TensorInfo& input, const Array& given) {
  const auto size_of = [](const loopwright::TensorInfo::Dimension& dimension) {
    return std::holds_alternative<int64_t>(dimension) ? std::get<int64_t>(dimension) : -1;
  };
  Shape shape = given.shape();
  if (input.has_rank && shape.size() <= 1 && input.shape.size() != shape.size()) {
    shape.assign(input.shape.size(), 1);
    if (!shape.empty()) shape.back() = given.size();
  }
  const auto fits = [&](int64_t size, const loopwright::TensorInfo::Dimension& dimension) {
    return size_of(dimension) < 0 || size_of(dimension) == size;
  };
  if (input.is_sequence || element_count(shape) != given.size() ||
      (input.has_rank && !std::ranges::equal(shape, input.shape, fits)))
    fail("a value of shape {} does not fit the input {:?}", shape_text(given.shape()), input.name);

  Array value(input.type, shape);
  for (int64_t i = 0; i < given.size(); ++i) {
    const Scalar element = Scalar::read(given.type(), given.data(), i);
    const bool is_kept = given.type() == input.type ||
                         (!is_float8(given.type()) && !is_float8(input.type) &&
                          (is_float(input.type) || element.cast(input.type).real() == element.real()));
    if (!is_kept)
      fail("the input {:?} has the type {}, which cannot hold {}", input.name, name_of(input.type),
           element.real());
    element.cast(input.type).write(value.data(), i);
  }
  return value;
}

/// The values of a graph, by their names in the file.
class GraphScope {
 public:
  GraphScope(const ModelFile& file, graph::Graph& graph) : file_(file), graph_(graph) {}

  void define(const std::string& name, const Imported& imported) {
    values_.emplace(name, imported);
    graph_.name(imported.value, name);
  }

  [[nodiscard]] Imported operator[](const std::string& name) {
    if (!values_.contains(name)) {
      const auto weight = file_.initializers.find(name);
      if (weight == file_.initializers.end()) fail("the value {:?} is not defined", name);
      define(weight->first, {graph_.add_constant(weight->second)});
    }
    return values_.at(name);
  }

  void import(const Body& body) {
    for (const FileNode& node : body.nodes) in_context(describe(node), [&] { import(node); });
  }

 private:
  void import(const FileNode& node) {
    ImportedList inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? std::nullopt : std::optional((*this)[name]));
    auto name = node.outputs.begin();
    for (const std::optional<Imported>& output :
         node.bodies.empty() ? import_node(node, inputs, graph_) : import_branch(node)) {
      if (output && !name->empty()) define(*name, *output);
      ++name;
    }
  }

  /// Of an If whose condition is known.
  ImportedList import_branch(const FileNode& node) {
    const Body& branch =
        node.bodies[NodeReader(node, {}, graph_).condition((*this)[node.inputs.front()].value) ? 0 : 1];
    import(branch);
    ImportedList outputs;
    for (const std::string& name : branch.outputs) outputs.emplace_back((*this)[name]);
    return outputs;
  }

  const ModelFile& file_;
  graph::Graph& graph_;
  std::unordered_map<std::string_view, Imported> values_;
};

}  // namespace

struct OnnxModel::State {
  ModelFile file;
  Extent extent;
  std::optional<Flow> flow;
  std::vector<size_t> shape_deciding_inputs;
};

OnnxModel::OnnxModel(ModelFile file, Extent extent) {
  State state{.file = std::move(file), .extent = extent};
  if (extent == Extent::Whole) state.flow = cut_into_flow(state.file);
  if (!state.flow) state.shape_deciding_inputs = find_shape_deciding_inputs(state.file);
  state_ = std::make_shared<const State>(std::move(state));
}

OnnxModel::OnnxModel(const std::filesystem::path& file) : OnnxModel(read_model_file(file)) {}

OnnxModel OnnxModel::from_bytes(std::string_view bytes) { return OnnxModel(read_model_bytes(bytes)); }

const loopwright::ModelMetadata& OnnxModel::metadata() const { return state_->file.metadata; }

const std::vector<loopwright::TensorInfo>& OnnxModel::inputs() const { return state_->file.inputs; }

const std::vector<loopwright::TensorInfo>& OnnxModel::outputs() const { return state_->file.outputs; }

const std::vector<size_t>& OnnxModel::shape_deciding_inputs() const { return state_->shape_deciding_inputs; }

const std::vector<loopwright::TensorInfo>& OnnxModel::overridable() const { return state_->file.overridable; }

const Flow* OnnxModel::flow() const { return state_->flow ? &*state_->flow : nullptr; }

graph::Graph OnnxModel::graph(const std::vector<InputSpec>& given, Shape example,
                              graph::ConstantEvaluator evaluator) const {
  const ModelFile& file = state_->file;
  invariant(given.size() == file.inputs.size(), "there is a shape for each input");
  if (state_->flow) fail("the model is not one graph, since {} depends on the run", state_->flow->cause);
  graph::Graph graph(std::move(evaluator), std::move(example));
  GraphScope scope(file, graph);

  for (size_t position = 0; position < given.size(); ++position) {
    const loopwright::TensorInfo& input = file.inputs[position];
    const auto& [sizes, elements] = given[position];
    const graph::ValueId value = graph.add_input(input.name, ops::TensorType::of(input.type, sizes));
    scope.define(
        input.name,
        {elements.empty() ? value : graph.add_formulas({"Input", input.name}, room_for(sizes), elements)});
  }
  try {
    scope.import(file.main);
  } catch (const Error& error) {
    throw RefusedSizes(error, graph.assumptions());
  }

  for (const loopwright::TensorInfo& output : file.outputs) {
    const graph::ValueId value = scope[output.name].value;
    if (const DType type = graph.value(value).type; type != output.type && state_->extent == Extent::Whole)
      fail("the output {:?} is declared as {}, but is {}", output.name, name_of(output.type), name_of(type));
    graph.add_output(value);
  }
  std::vector<graph::State> states;
  states.reserve(file.states.size());
  for (const auto& [before, after] : file.states) states.push_back({scope[before].value, scope[after].value});
  try {
    graph.update_in_place(states);
  } catch (const Error& error) {
    throw NotInPlace(error.what());
  }
  return graph;
}

std::string OnnxModel::fingerprint() const { return fingerprint_of(state_->file); }

std::string OnnxModel::outline() const { return outline_of(state_->file); }

OnnxModel OnnxModel::piece(size_t index, const std::vector<DType>& types) const {
  ModelFile file{.main = flow()->pieces.at(index)};
  for (const std::string& name : file.main.inputs)
    file.inputs.push_back({.name = name, .type = types.at(file.inputs.size()), .has_rank = false});
  for (const std::string& name : file.main.outputs) file.outputs.push_back({.name = name, .has_rank = false});
  for (const FileNode& node : file.main.nodes) {
    for (const std::string& name : node.reads()) {
      if (const auto weight = state_->file.initializers.find(name); weight != state_->file.initializers.end())
        file.initializers.insert(*weight);
    }
  }
  return OnnxModel(std::move(file), Extent::Piece);
}

OnnxModel OnnxModel::with_values(const loopwright::NamedArrays& values) const {
  if (values.empty()) return *this;
  ModelFile file = state_->file;
  for (std::vector<loopwright::TensorInfo>* inputs : {&file.inputs, &file.overridable}) {
    std::erase_if(*inputs, [&](const loopwright::TensorInfo& input) {
      const auto value = values.find(input.name);
      if (value == values.end()) return false;
      file.initializers.insert_or_assign(
          input.name, file.given_values.emplace(input.name, fitted_to(input, value->second)).first->second);
      return true;
    });
  }
  std::erase_if(file.main.inputs, [&](const std::string& name) { return values.contains(name); });
  return OnnxModel(std::move(file));
}

OnnxModel OnnxModel::with_overrides(const std::set<std::string>& names) const {
  ModelFile file = state_->file;
  for (const loopwright::TensorInfo& input : std::exchange(file.overridable, {})) {
    if (!names.contains(input.name)) continue;
    file.initializers.erase(input.name);
    file.inputs.push_back(input);
    file.main.inputs.push_back(input.name);
  }
  return OnnxModel(std::move(file));
}

OnnxModel OnnxModel::with_outputs_in(const std::map<std::string, std::string>& inputs) const {
  if (flow() != nullptr) throw NotInPlace("only a model that is one graph can update its inputs");
  ModelFile file = state_->file;
  for (const auto& [output, input] : inputs) file.states.emplace_back(input, output);
  std::erase_if(file.outputs,
                [&](const loopwright::TensorInfo& output) { return inputs.contains(output.name); });
  return OnnxModel(std::move(file));
}

OnnxModel OnnxModel::as_decoder(const DecoderSizes& sizes) const {
  OnnxModel decoder(decoder_of(state_->file, sizes));
  if (const Flow* steps = decoder.flow())
    fail("a decoder is one graph, but this model is cut into several at {}", steps->cause);
  return decoder;
}

const loopwright::NamedArrays& OnnxModel::given_values() const { return state_->file.given_values; }

}  // namespace lw::importer
