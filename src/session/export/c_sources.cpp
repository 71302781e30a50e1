#include "session/export/c_sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/ir/typical_sizes.h"
#include "embedded_sources.h"
#include "support/runtime/memory.h"

namespace lw::exporter {
namespace {

using Fields = std::map<std::string, std::string, std::less<>>;

/// Replaces each `@name@`.
std::string filled(std::string_view text, const Fields& fields) {
  std::string result;
  for (bool is_name = false; !text.empty(); is_name = !is_name) {
    const std::string_view piece = text.substr(0, text.find('@'));
    result += is_name ? fields.find(piece)->second : piece;
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return result;
}

std::string tensor_table(const std::vector<model::OutputArray>& tensors) {
  std::string rows;
  for (const model::OutputArray& tensor : tensors) {
    Shape shape = tensor.shape;
    for (size_t d = 0; d < tensor.open.size(); ++d) shape[d] = typical_of(tensor.open[d]).value().integer();
    rows += fmt::format("    {{{}, \"{}\", {}, {}, {{{}}}, {}}},\n", c_string(tensor.name),
                        name_of(tensor.type), element_count(shape) * size_of(tensor.type), shape.size(),
                        fmt::join(shape.empty() ? Shape{0} : shape, ", "), size_of(tensor.type));
  }
  return rows + "    {NULL, NULL, 0, 0, {0}, 0},\n";
}

std::string cpu_test(const Target& target, const std::set<std::string_view>& extensions) {
  std::vector<std::string_view> features;
  if (target.isa.starts_with("avx")) features = {"avx2", "fma", "bmi", "bmi2"};
  if (target.isa == "avx512")
    features.insert(features.end(), {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"});
  std::string test = "true";
  for (const std::string_view feature : features)
    test += fmt::format(" && __builtin_cpu_supports(\"{}\")", feature);
  for (const std::string_view extension : extensions)
    test += fmt::format(" && lw_has_feature(\"{}\")", extension);
  return test;
}

std::string renamed_runtime(const std::string& internal) {
  std::string lines;
  for (const std::string_view name : kRuntimeFunctions)
    lines += fmt::format("#define {1} {0}{1}\n", internal, name);
  return lines;
}

}  // namespace

size_t workspace_bytes(const Standalone& network) { return network.scratch_bytes + LW_ALIGNMENT; }

std::map<std::string, std::string> c_sources(const Standalone& network, const Interface& interface,
                                             const Target& target, const std::string& prefix) {
  const auto& [inputs, outputs, sizes, context] = interface;
  std::string capitals = prefix;
  std::ranges::transform(capitals, capitals.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  std::string entry_points;
  std::string plans;
  for (size_t number = 0; number < network.networks.size(); ++number) {
    const std::string entry_point = fmt::format("{}run_network{}", internal_prefix(prefix), number);
    entry_points += fmt::format("entry_point {};\n", entry_point);
    plans += fmt::format("    {{describe_{}, {}, {}}},\n", number, entry_point,
                         network.networks[number].workspace_offset);
  }
  Fields fields{
      {"prefix", prefix},
      {"PREFIX", capitals},
      {"internal", internal_prefix(prefix)},
      {"isa", network.features.empty() ? target.isa
                                       : fmt::format("{}+{}", target.isa, fmt::join(network.features, "+"))},
      {"threads", std::to_string(target.threads)},
      {"input_count", std::to_string(inputs.size())},
      {"output_count", std::to_string(outputs.size())},
      {"size_count", std::to_string(sizes.count)},
      {"slot_count", std::to_string(kMaxOpenSizes)},
      {"ranges", sizes.ranges},
      {"typical", sizes.typical},
      {"describers", sizes.functions},
      {"entry_points", entry_points},
      {"plans", plans},
      {"most_dimensions", std::to_string(sizes.most_dimensions)},
      {"inputs", tensor_table(inputs)},
      {"outputs", tensor_table(outputs)},
      {"workspace_bytes", std::to_string(workspace_bytes(network))},

      {"cpu_test", cpu_test(target, network.features)},
      {"renamed_runtime", renamed_runtime(internal_prefix(prefix))}};
  if (context) {
    fields.insert(
        {{"context", std::to_string(*context)},
         {"vocabulary", std::to_string(outputs.front().shape.front())},
         {"cache_bytes", std::to_string(element_count(inputs.back().shape) * size_of(inputs.back().type))}});
  }
  for (const auto& [name, text] : kEmbeddedSources) {
    if (name.starts_with("decoder."))
      fields.emplace(name.substr(0, name.rfind('.')), context ? filled(text, fields) : "");
  }
  std::map<std::string, std::string> files;
  for (const auto& [name, text] : kEmbeddedSources) {
    if (name.starts_with("decoder.")) continue;
    const bool is_template = name.ends_with(".in");
    files.emplace(is_template ? name.substr(0, name.rfind('.')) : name,
                  is_template ? filled(text, fields) : text);
  }
  return files;
}

}  // namespace lw::exporter
