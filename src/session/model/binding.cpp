#include "session/model/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <regex>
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
  if (!input.has_rank) return "[...]";
  std::vector<std::string> parts;
  for (const TensorInfo::Dimension& dimension : input.shape) {
    parts.push_back(std::visit([](const auto& part) { return fmt::to_string(part); }, dimension));
    if (parts.back().empty()) parts.back() = "?";
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

/// The two names that a dimension may have a range by.
std::array<std::string, 2> names_of(const TensorInfo& input, size_t dimension) {
  const auto* own = std::get_if<std::string>(&input.shape[dimension]);
  if (own == nullptr) return {};
  return {fmt::format("{}:{}", input.name, dimension), *own};
}

/// "n + 1" as the name n and the number 1. Any other name has 0.
std::pair<std::string, int64_t> name_and_offset(const std::string& name) {
  static const std::regex kSum(R"((\w{1,99}) ([-+]) (\d{1,9}))");
  std::smatch parts;
  if (!std::regex_match(name, parts, kSum)) return {name, 0};
  return {parts[1], std::stoll(parts[2].str() + parts[3].str())};
}

/// The range that `options` declare for a dimension, with its typical size filled in, and its name.
std::optional<std::pair<std::string, loopwright::SizeRange>> declared_range(const TensorInfo& input,
                                                                            size_t dimension,
                                                                            const Options& options) {
  for (const std::string& name : names_of(input, dimension)) {
    const auto [base, offset] = options.ranges.empty() || options.ranges.contains(name)
                                    ? std::pair(name, int64_t{0})
                                    : name_and_offset(name);
    const auto found = options.ranges.find(base);
    if (found == options.ranges.end()) continue;
    loopwright::SizeRange range = found->second;
    const double middle =
        (std::log2(std::max<int64_t>(range.least, 1)) + std::log2(std::max<int64_t>(range.most, 1))) / 2;
    if (range.typical == 0)
      range.typical = std::clamp(int64_t{1} << std::lround(middle), range.least, range.most);
    for (int64_t* size : {&range.least, &range.typical, &range.most})
      *size = std::max<int64_t>(*size + offset, 0);
    return {{name, range}};
  }
  return std::nullopt;
}

void check_type(const TensorInfo& input, const Array& array) {
  if (array.type() != input.type)
    fail("input '{}' has type {}, but the model expects {}", input.name, name_of(array.type()),
         name_of(input.type));
}

void check_shape(const TensorInfo& input, const Shape& shape) {
  if (!input.has_rank) return;
  if (shape.size() != input.shape.size()) {
    fail("input '{}' has shape {} of rank {}, but the model expects {} of rank {}", input.name,
         shape_text(shape), shape.size(), declared_shape(input), input.shape.size());
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    if (const auto* size = std::get_if<int64_t>(&input.shape[d]); size != nullptr && *size != shape[d])
      fail("input '{}' has shape {}, but the model expects {}", input.name, shape_text(shape),
           declared_shape(input));
  }
}

[[noreturn]] void fail_missing(const TensorInfo& input) {
  fail("input '{}' is missing; the model expects {}{}", input.name, name_of(input.type),
       declared_shape(input));
}

void check_names(const Model& model, const auto& given) {
  const std::vector<std::string> names = input_names(model);
  for (const auto& [name, value] : given) {
    if (std::ranges::find(names, name) == names.end())
      fail("the model has no input '{}'; its inputs are: {}", name, listed(names));
  }
}

void check_names_and_types(const Model& model, const NamedArrays& given) {
  size_t known = 0;
  for (const TensorInfo& input : model.inputs()) {
    const auto array = given.find(input.name);
    if (array == given.end()) continue;
    ++known;
    check_type(input, array->second);
  }
  if (known != given.size()) check_names(model, given);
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
    check_shape(input, shape);
    for (size_t d = 0; d < input.shape.size(); ++d) {
      if (const auto* name = std::get_if<std::string>(&input.shape[d])) sizes[*name].insert(shape[d]);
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
    if (!input.has_rank) want(fmt::format("--shape {}=...", input.name));
    Shape shape;
    for (const TensorInfo::Dimension& dimension : input.shape) {
      const auto* name = std::get_if<std::string>(&dimension);
      const auto range = declared_range(input, &dimension - input.shape.data(), options_);
      if (name == nullptr) {
        shape.push_back(std::get<int64_t>(dimension));
      } else if (range && !in_arrays_.contains(*name)) {
        shape.push_back(range->second.typical);
      } else if (const auto size_here =
                     options_.dims.find(names_of(input, &dimension - input.shape.data()).front());
                 size_here != options_.dims.end() && !in_arrays_.contains(*name)) {
        shape.push_back(size_here->second);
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
  std::set<std::string> open;
  for (const Model* model : models) {
    for (const TensorInfo& input : model->inputs()) inputs.insert(input.name);
    dimensions.merge(model->dimension_names());
    for (const TensorInfo& input : model->inputs()) {
      for (size_t d = 0; d < input.shape.size(); ++d)
        std::ranges::copy(names_of(input, d), std::inserter(open, open.end()));
    }
  }
  for (const auto& [name, size] : options.dims) {
    if (!dimensions.contains(name) && (name.empty() || !open.contains(name))) {
      fail("there is no dimension '{}'; the named dimensions are: {}", name, listed(dimensions));
    }
    if (size < 0) fail("dimension '{}' cannot have the size {}", name, size);
  }
  open.erase("");
  for (const auto& [name, range] : options.ranges) {
    if (std::ranges::none_of(open, [&, &given = name](const std::string& each) {
          return each == given || name_and_offset(each).first == given;
        }))
      fail("there is no open dimension '{}' to have a range; the open dimensions are: {}", name,
           listed(open));
    const int64_t typical = range.typical == 0 ? range.least : range.typical;
    if (!std::ranges::is_sorted(
            std::array<int64_t, 5>{0, range.least, typical, range.most, kLargestOpenNumber}))
      fail("dimension '{}' cannot have the range {}..{}{}: its numbers must rise, from 0 to at most {}", name,
           range.least, range.typical == 0 ? "" : fmt::format("{}..", range.typical), range.most,
           kLargestOpenNumber);
    if (options.dims.contains(name)) fail("dimension '{}' is given both a size and a range", name);
  }
  for (const auto& [name, value] : options.values) {
    const auto has_it = [&](const Model* model) {
      return model->onnx() != nullptr && model->onnx()->given_values().contains(name);
    };
    if (std::ranges::none_of(models, has_it))
      fail("a value is given for '{}', which is not an input of an ONNX model; the inputs are: {}", name,
           listed(inputs));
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
    if (array == given.end()) fail_missing(input);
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
      fail(
          "the values of input '{}' decide a shape, so they cannot be generated: give --value {}=... (in "
          "Python and C++, use values)",
          name, name);
  }
  for (const Shape& shape : solver.shapes()) element_count(shape);
  return solver.shapes();
}

std::vector<loopwright::Value> arrange_values(const Model& model, const loopwright::NamedValues& given) {
  check_names(model, given);
  std::vector<loopwright::Value> values;
  for (const TensorInfo& input : model.inputs()) {
    const auto found = given.find(input.name);
    const loopwright::Value& value =
        values.emplace_back(found == given.end() ? loopwright::Value() : found->second);
    const auto* sequence = std::get_if<std::vector<Array>>(&value);
    if (std::holds_alternative<std::monostate>(value)) {
      if (!input.is_optional) fail_missing(input);
    } else if (input.is_sequence != (sequence != nullptr)) {
      fail("input '{}' must be {}", input.name, input.is_sequence ? "a sequence of tensors" : "a tensor");
    } else if (sequence != nullptr) {
      for (const Array& array : *sequence) check_type(input, array);
    } else {
      check_type(input, std::get<Array>(value));
      check_shape(input, std::get<Array>(value).shape());
    }
  }
  return values;
}

std::vector<Variations> input_variations(const Model& model, const Options& options) {
  using Certainty = ShapeRange::Certainty;
  std::vector<Variations> all;
  for (const TensorInfo& input : model.inputs()) {
    Variations& own = all.emplace_back();
    if (!input.has_rank) own.any_size = {.certainty = Certainty::MayChange};
    for (const TensorInfo::Dimension& dimension : input.shape) {
      const auto range = declared_range(input, own.sizes.size(), options);
      std::optional<Variation>& size = own.sizes.emplace_back();
      if (range) {
        size = {range->first, range->second, Certainty::Declared};
      } else if (const auto* name = std::get_if<std::string>(&dimension)) {
        size = {.name = *name, .certainty = Certainty::MayChange};
      }
    }
  }
  return all;
}

}  // namespace lw::model
