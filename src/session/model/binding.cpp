#include "session/model/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "support/base/error.h"

namespace lw::model {
namespace {

template <typename Names>
std::string listed(const Names& names) {
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::vector<std::string> input_names(const Model& model) {
  std::vector<std::string> names;
  for (const TensorInfo& input : model.inputs()) names.push_back(input.name);
  return names;
}

/// "[batch, 3, ?, ?]"
std::string declared_shape(const TensorInfo& input) {
  std::vector<std::string> parts;
  for (const TensorInfo::Dimension& dimension : input.shape) {
    parts.push_back(std::visit([](const auto& part) { return fmt::to_string(part); }, dimension));
    if (parts.back().empty()) parts.back() = "?";
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

void check_names_and_types(const Model& model, const NamedArrays& given) {
  size_t known = 0;
  for (const TensorInfo& input : model.inputs()) {
    const auto array = given.find(input.name);
    if (array == given.end()) continue;
    ++known;
    if (array->second.type() != input.type) {
      fail("input '{}' has type {}, but the model expects {}", input.name, name_of(array->second.type()),
           name_of(input.type));
    }
  }
  if (known == given.size()) return;
  const std::vector<std::string> names = input_names(model);
  for (const auto& [name, array] : given) {
    if (std::ranges::find(names, name) == names.end())
      fail("the model has no input '{}'; its inputs are: {}", name, listed(names));
  }
}

/// Takes the shapes that are stated as they are, and fills in the others by the names of their dimensions.
/// Exporters give one name to dimensions that differ, so a name never refuses a shape.
class ShapeSolver {
 public:
  ShapeSolver(const Model& model, const Options& options, const NamedArrays& given) : options_(options) {
    check_names_and_types(model, given);
    for (const TensorInfo& input : model.inputs()) {
      if (const auto array = given.find(input.name); array != given.end()) {
        state(input, array->second.shape(), in_arrays_);
      } else if (const auto shape = options.shapes.find(input.name); shape != options.shapes.end()) {
        state(input, shape->second, in_options_);
      }
    }
    for (const TensorInfo& input : model.inputs()) shapes_.push_back(shape_of(input));
  }

  /// The options that are still needed.
  [[nodiscard]] const std::vector<std::string>& wanted() const { return wanted_; }
  [[nodiscard]] const std::vector<Shape>& shapes() const { return shapes_; }

 private:
  /// The sizes that each name has in some shapes.
  using SizesByName = std::map<std::string, std::set<int64_t>>;

  void state(const TensorInfo& input, const Shape& shape, SizesByName& sizes) {
    if (shape.size() != input.shape.size()) {
      fail("input '{}' has shape {} of rank {}, but the model expects {} of rank {}", input.name,
           shape_text(shape), shape.size(), declared_shape(input), input.shape.size());
    }
    for (size_t d = 0; d < shape.size(); ++d) {
      if (const auto* name = std::get_if<std::string>(&input.shape[d])) {
        sizes[*name].insert(shape[d]);
      } else if (std::get<int64_t>(input.shape[d]) != shape[d]) {
        fail("input '{}' has shape {}, but the model expects {}", input.name, shape_text(shape),
             declared_shape(input));
      }
    }
    stated_.emplace(input.name, shape);
  }

  /// Arrays overrule the options, which only say what to compile ahead. Shapes that disagree settle nothing.
  [[nodiscard]] std::optional<int64_t> size_named(const std::string& name) const {
    const auto agreed = [&](const SizesByName& sizes) -> std::optional<int64_t> {
      const auto found = sizes.find(name);
      if (found == sizes.end() || found->second.size() > 1) return std::nullopt;
      return *found->second.begin();
    };
    if (const std::optional<int64_t> size = agreed(in_arrays_)) return size;
    if (const auto option = options_.dims.find(name); option != options_.dims.end()) return option->second;
    return in_arrays_.contains(name) ? std::nullopt : agreed(in_options_);
  }

  Shape shape_of(const TensorInfo& input) {
    if (const auto stated = stated_.find(input.name); stated != stated_.end()) return stated->second;
    Shape shape;
    for (const TensorInfo::Dimension& dimension : input.shape) {
      const auto* name = std::get_if<std::string>(&dimension);
      if (name == nullptr) {
        shape.push_back(std::get<int64_t>(dimension));
      } else if (name->empty()) {
        want(fmt::format("--shape {}=... to fit {}", input.name, declared_shape(input)));
      } else if (const std::optional<int64_t> size = size_named(*name)) {
        shape.push_back(*size);
      } else {
        want(fmt::format("--dim {}=N", *name));
      }
    }
    return shape;
  }

  void want(std::string option) {
    if (already_wanted_.insert(option).second) wanted_.push_back(std::move(option));
  }

  const Options& options_;
  SizesByName in_arrays_;
  SizesByName in_options_;
  std::map<std::string, Shape> stated_;
  std::vector<Shape> shapes_;
  std::vector<std::string> wanted_;
  std::set<std::string> already_wanted_;
};

}  // namespace

void check_shape_options(const Options& options, std::span<const Model* const> models) {
  std::set<std::string> inputs;
  std::set<std::string> dimensions;
  for (const Model* model : models) {
    for (const TensorInfo& input : model->inputs()) inputs.insert(input.name);
    dimensions.merge(model->dimension_names());
  }
  for (const auto& [name, size] : options.dims) {
    if (!dimensions.contains(name)) {
      fail("there is no dimension '{}'; the named dimensions are: {}", name, listed(dimensions));
    }
    if (size < 0) fail("dimension '{}' cannot have the size {}", name, size);
  }
  for (const auto& [name, shape] : options.shapes) {
    if (!inputs.contains(name))
      fail("a shape is given for '{}', which is not an input; the inputs are: {}", name, listed(inputs));
    element_count(shape);
  }
}

std::vector<const Array*> arrange_inputs(const Model& model, const NamedArrays& given) {
  check_names_and_types(model, given);
  std::vector<const Array*> arrays;
  arrays.reserve(model.inputs().size());
  for (const TensorInfo& input : model.inputs()) {
    const auto array = given.find(input.name);
    if (array == given.end()) {
      fail("input '{}' is missing; the model expects {}{}", input.name, name_of(input.type),
           declared_shape(input));
    }
    arrays.push_back(&array->second);
  }
  return arrays;
}

bool settles_plan(const Model& model, const Options& options) {
  return ShapeSolver(model, options, {}).wanted().empty() && model.shape_deciding_inputs().empty();
}

std::vector<Shape> bind_shapes(const Model& model, const Options& options, const NamedArrays& given) {
  const ShapeSolver solver(model, options, given);
  if (!solver.wanted().empty()) {
    fail("the model has open dimensions: give {} (in Python and C++, use dims or shapes)",
         fmt::join(solver.wanted(), " and "));
  }
  for (const size_t position : model.shape_deciding_inputs()) {
    const std::string& name = model.inputs()[position].name;
    if (!given.contains(name))
      fail("the values of input '{}' decide a shape, so they cannot be generated", name);
  }
  for (const Shape& shape : solver.shapes()) element_count(shape);
  return solver.shapes();
}

}  // namespace lw::model
