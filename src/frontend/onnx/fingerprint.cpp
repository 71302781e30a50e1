#include "frontend/onnx/fingerprint.h"

#include <fmt/format.h>

#include "support/base/interrupt.h"
#include "support/base/stable_hash.h"
#include "support/base/weight_store.h"

namespace lw::importer {
namespace {

std::string mark_of(const Array& array) {
  stop_if_interrupted();
  const PageOutAfter scan(array);
  return fmt::format("{} {} {}", name_of(array.type()), fmt::join(array.shape(), ","),
                     stable_hash({array.data<char>(), array.bytes()}));
}

/// Graphs and references are gone once a model is flattened.
std::string mark_of(const Attribute& attribute) {
  return std::visit(
      []<typename Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, Array>) {
          return mark_of(value);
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

std::string mark_of(const Body& body) {
  std::string text = fmt::format("{} -> {}\n", fmt::join(body.inputs, ","), fmt::join(body.outputs, ","));
  for (const FileNode& node : body.nodes) {
    text += fmt::format("{} {} {} {} -> {}\n", node.op, node.opset, node.name, fmt::join(node.inputs, ","),
                        fmt::join(node.outputs, ","));
    for (const auto& [name, attribute] : node.attributes)
      text += fmt::format("{}={}\n", name, mark_of(attribute));
    for (const Body& inner : node.bodies) text += mark_of(inner);
  }
  return stable_hash(text);
}

}  // namespace

std::string fingerprint_of(const ModelFile& file) {
  std::string text = mark_of(file.main);
  for (const auto& [name, array] : file.initializers) text += fmt::format("\n{}={}", name, mark_of(array));
  return stable_hash(text);
}

std::string outline_of(const ModelFile& file) {
  std::string text = mark_of(file.main);
  for (const auto& [name, array] : file.initializers)
    text += fmt::format("\n{}: {} {}", name, name_of(array.type()), fmt::join(array.shape(), ","));
  return stable_hash(text);
}

}  // namespace lw::importer
