#include "frontend/onnx/decoder.h"
#include <algorithm>
#include <utility>
#include "compiler/ir/scalar.h"
#include "frontend/onnx/operators.h"

namespace lw::importer {
namespace {

using loopwright::TensorInfo;

constexpr int kOpset = 21;

class DecoderBuilder {
 public:
  DecoderBuilder(ModelFile file, const DecoderSizes& sizes) : file_(std::move(file)), sizes_(sizes) {}

  ModelFile build() && {
    const auto logits = std::ranges::find(file_.outputs, "logits", &TensorInfo::name);
    if (logits == file_.outputs.end()) fail("a decoder needs an output named logits");
    file_.outputs.erase(logits);
    if (std::ranges::count(file_.inputs, "input_ids", &TensorInfo::name) == 0)
      fail("a decoder needs an input named input_ids");

    std::vector<FileNode> own = std::exchange(file_.main.nodes, {});
    const std::string total = define_inputs();
    const std::string last_position = like(add("Sub", {total, list({1})}), DType::I32);
    std::ranges::move(own, std::back_inserter(file_.main.nodes));
    adapt_attention(file_.main, last_position);
    keep_last_position(file_.main, "logits");
    const std::string last = add("Gather", {"logits", list({-1})}, {{"axis", int64_t{-2}}});
    const std::string result = like(add("Reshape", {last, list({-1})}), DType::F32);
    file_.main.outputs = {result};
    file_.outputs = {{result, DType::F32, {std::string()}}};
    file_.overridable.clear();
    return std::move(file_);
  }

 private:
  std::string new_name() { return fmt::format("decoder#{}", names_++); }

  std::string add(std::string op, std::vector<std::string> inputs, Attributes attributes = {},
                  std::string output = {}) {
    if (output.empty()) output = new_name();
    file_.main.nodes.push_back(
        {std::move(op), output, std::move(inputs), {output}, std::move(attributes), kOpset});
    return output;
  }

  std::string constant(DType type, const Shape& shape, const Shape& elements) {
    const Array array(type, shape);
    for (int64_t i = 0; i < array.size(); ++i)
      Scalar::from_integer(DType::I64, elements[i]).cast(type).write(array.data(), i);
    return file_.initializers.emplace(new_name(), array).first->first;
  }

  std::string list(const Shape& elements) { return constant(DType::I64, {std::ssize(elements)}, elements); }

  std::string like(const std::string& value, DType type, std::string output = {}) {
    return add("CastLike", {value, constant(type, {}, {0})}, {}, std::move(output));
  }

  /// Returns the number of all tokens, old and new.
  std::string define_inputs() {
    const std::string tokens = "decoder#tokens";
    const std::string marker = "decoder#past";
    const std::string past = add("Shape", {marker}, {{"end", int64_t{1}}});
    std::string total = add("Add", {past, add("Shape", {tokens})});
    const auto as_row = [&](const std::string& values, const TensorInfo& input) {
      like(input.shape.size() == 1 ? values : add("Unsqueeze", {values, list({0})}), input.type, input.name);
    };
    std::vector<TensorInfo> caches;
    for (const TensorInfo& input : file_.inputs) {
      if (input.name == "input_ids") {
        as_row(tokens, input);
      } else if (input.name == "attention_mask" && input.shape.size() == 2) {
        as_row(add("Expand", {list({1}), total}), input);
      } else if (input.name == "position_ids" || input.name == "cache_position") {
        as_row(add("Range", {add("Squeeze", {past}), add("Squeeze", {total}), constant(DType::I64, {}, {1})}),
               input);
      } else if (input.name == "use_cache_branch") {
        add("Identity", {constant(DType::Bool, {1}, {1})}, {}, input.name);
      } else if (input.shape.size() == 4 && is_float(input.type)) {
        caches.push_back(input);
      } else {
        fail("a decoder does not know what to give the input {:?}", input.name);
      }
    }
    const TensorInfo cache = define_caches(caches, past);
    file_.inputs = {{tokens, DType::I64, {std::string(kNewTokens)}},
                    {marker, DType::U8, {std::string(kPastTokens), int64_t{0}}},
                    cache};
    file_.main.inputs = {tokens, marker, cache.name};
    return total;
  }

  /// There is no padding, so the length need not be counted from the mask. The cache has room for all
  /// positions, even in a layer that looks only at a window of them.
  static void adapt_attention(Body& body, const std::string& last_position) {
    constexpr size_t kLengthsLessOne = 5;
    for (FileNode& node : body.nodes) {
      for (Body& inner : node.bodies) adapt_attention(inner, last_position);
      if (node.op != "com.microsoft.GroupQueryAttention" || node.inputs.size() <= kLengthsLessOne) continue;
      node.inputs[kLengthsLessOne] = last_position;
      node.attributes.erase("sliding_window_cache");
    }
  }

  /// Makes each a part of one input, which it returns. Exporters list the outputs that follow them in the
  /// same order.
  TensorInfo define_caches(const std::vector<TensorInfo>& caches, const std::string& past) {
    if (caches.empty())
      fail(
          "a decoder needs inputs for its past keys and values; with Optimum, export for "
          "text-generation-with-past");
    std::erase_if(file_.outputs, [](const TensorInfo& output) { return output.name == "hidden_states"; });
    if (caches.size() != file_.outputs.size())
      fail("a decoder needs one output for each input of past keys or values, but this model has {} for {}",
           file_.outputs.size(), caches.size());
    const std::string all = "decoder#cache";
    int64_t elements = 0;
    for (const TensorInfo& cache : caches) {
      const auto* heads = std::get_if<int64_t>(&cache.shape[1]);
      const auto* stated = std::get_if<int64_t>(&cache.shape[3]);
      if (heads == nullptr || (stated == nullptr && !sizes_.head) ||
          std::holds_alternative<int64_t>(cache.shape[2]) || cache.type != caches.front().type)
        fail(
            "the input {:?} must be [batch, heads, positions, size] of {}, with any number of positions; a "
            "size that the model leaves open is read from genai_config.json",
            cache.name, name_of(caches.front().type));
      const Shape shape{1, *heads, sizes_.room, stated != nullptr ? *stated : sizes_.head.value_or(0)};
      const std::string start = list({elements});
      elements += element_count(shape);
      const std::string own = add("Reshape", {add("Slice", {all, start, list({elements})}), list(shape)});
      add("Slice", {own, list({0}), past, list({2})}, {}, cache.name);
      file_.states.emplace_back(cache.name, file_.outputs[file_.states.size()].name);
    }
    return {all, caches.front().type, {elements}};
  }

  /// Goes back from a value to the product with the vocabulary, and gives that just its last row.
  void keep_last_position(Body& body, const std::string& value) {
    const auto node = std::ranges::find_if(
        body.nodes, [&](const FileNode& each) { return std::ranges::count(each.outputs, value) > 0; });
    if (node == body.nodes.end() || node->inputs.empty()) return;
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, node->op) > 0;
    };
    const auto is_for_all_positions = [&](const std::string& name) {
      const auto weight = file_.initializers.find(name);
      return weight != file_.initializers.end() && weight->second.shape().size() <= 1;
    };
    if (is({"If"})) {
      const size_t position = std::ranges::find(node->outputs, value) - node->outputs.begin();
      for (Body& branch : node->bodies) keep_last_position(branch, branch.outputs[position]);
    } else if (is({"MatMul", "com.microsoft.MatMulNBits", kMatMulOfBlocks})) {
      const std::string last = new_name();
      const std::string all = std::exchange(node->inputs.front(), last);
      body.nodes.insert(node, {"Gather", last, {all, list({-1})}, {last}, {{"axis", int64_t{-2}}}, kOpset});
    } else if (is({"Add", "Cast", "Div", "Identity", "Mul", "Tanh"})) {
      std::vector<std::string> varying = node->inputs;
      std::erase_if(varying, is_for_all_positions);
      if (varying.size() == 1) keep_last_position(body, varying.front());
    }
  }

  ModelFile file_;
  DecoderSizes sizes_;
  int names_ = 0;
};

}  // namespace

ModelFile decoder_of(ModelFile file, const DecoderSizes& sizes) {
  return DecoderBuilder(std::move(file), sizes).build();
}

}  // namespace lw::importer
