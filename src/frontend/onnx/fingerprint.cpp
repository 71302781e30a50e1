#include "frontend/onnx/fingerprint.h"

#include <fmt/format.h>

#include "support/base/interrupt.h"
#include "support/base/stable_hash.h"
#include "support/base/weight_store.h"

namespace lw::importer {
namespace {

using ArrayMark = std::string (*)(const Array&);

std::string by_shape(const Array& array) {
  return fmt::format("{} {}", name_of(array.type()), fmt::join(array.shape(), ","));
}

std::string by_contents(const Array& array) {
  stop_if_interrupted();
  const PageOutAfter scan(array);
  return fmt::format("{} {}", by_shape(array), stable_hash({array.data<char>(), array.bytes()}));
}

/// Graphs and references are gone once a model is flattened.
std::string mark_of(const Attribute& attribute, ArrayMark mark) {
  return std::visit(
      [&]<typename Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, Array>) {
          return mark(value);
        } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
          return fmt::to_string(value);
        } else if constexpr (std::ranges::range<Value>) {
          return fmt::to_string(fmt::join(value, ","));
        } else {
          return {};
        }
      },
      attribute);
}

std::string mark_of(const Body& body, ArrayMark mark) {
  std::string text = fmt::format("{} -> {}\n", fmt::join(body.inputs, ","), fmt::join(body.outputs, ","));
  for (const FileNode& node : body.nodes) {
    text += fmt::format("{} {} {} {} -> {}\n", node.op, node.opset, node.name, fmt::join(node.inputs, ","),
                        fmt::join(node.outputs, ","));
    for (const auto& [name, attribute] : node.attributes)
      text += fmt::format("{}={}\n", name, mark_of(attribute, mark));
    for (const Body& inner : node.bodies) text += mark_of(inner, mark);
  }
  return stable_hash(text);
}

std::string mark_of(const ModelFile& file, ArrayMark mark) {
  std::string text = mark_of(file.main, mark);
  for (const auto& [name, array] : file.initializers) text += fmt::format("\n{}={}", name, mark(array));
  return stable_hash(text);
}

}  // namespace

std::string fingerprint_of(const ModelFile& file) { return mark_of(file, by_contents); }

std::string outline_of(const ModelFile& file) { return mark_of(file, by_shape); }

}  // namespace lw::importer
