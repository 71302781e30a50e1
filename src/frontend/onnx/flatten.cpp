#include "frontend/onnx/flatten.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/context.h"
#include "frontend/onnx/expand_nodes.h"
#include "frontend/onnx/node_order.h"
#include "frontend/onnx/operators.h"

namespace lw::importer {
namespace {

const FileGraph& graph_in(const FileNode& node, const std::string& name) {
  const auto* graph = node.find_attribute<std::shared_ptr<const FileGraph>>(name);
  if (graph == nullptr) fail("{}: the graph {} is missing", describe(node), name);
  if (node.op == "If" && ((*graph)->outputs.size() != node.outputs.size() || !(*graph)->inputs.empty()))
    fail("{}: {} must be a graph with no inputs and {} outputs", describe(node), name, node.outputs.size());
  return **graph;
}

/// The attributes that hold a node's graphs.
std::vector<std::string> graph_names(const FileNode& node) {
  if (node.op == "If") return {"then_branch", "else_branch"};
  if (node.op == "Loop" || node.op == "Scan" || node.op == "SequenceMap") return {"body"};
  return {};
}

std::vector<std::string> captures_of(const std::vector<Body>& bodies) {
  std::set<std::string> names;
  for (const Body& body : bodies) {
    names.insert(body.outputs.begin(), body.outputs.end());
    for (const FileNode& node : body.nodes)
      std::ranges::move(node.reads(), std::inserter(names, names.end()));
    for (const std::string& name : body.inputs) names.erase(name);
    for (const FileNode& node : body.nodes) {
      for (const std::string& name : node.outputs) names.erase(name);
    }
  }
  return {names.begin(), names.end()};
}

/// Checks the limits before anything is inlined, since a few functions that each call the next twice stand
/// for any number of nodes.
class Census {
 public:
  explicit Census(const Definitions& definitions) : definitions_(definitions) { count(definitions.main, 0); }

 private:
  struct Size {
    size_t nodes = 0;
    int depth = 0;
  };

  Size count(const FileGraph& graph, int depth) {
    auto known = sizes_.find(&graph);
    if (known == sizes_.end() && depth <= kMaxGraphDepth)
      known = sizes_.emplace(&graph, count_anew(graph, depth)).first;
    if (known == sizes_.end() || depth + known->second.depth > kMaxGraphDepth)
      fail("branches, loops and function calls nest deeper than the limit of {}", kMaxGraphDepth);
    return known->second;
  }

  Size count_anew(const FileGraph& graph, int depth) {
    Size size{graph.nodes.size() + graph.inputs.size() + graph.outputs.size() + graph.initializers.size()};
    const auto add = [&](const FileGraph& inner) {
      const Size more = count(inner, depth + 1);
      size = {size.nodes + more.nodes, std::max(size.depth, more.depth + 1)};
    };
    for (const FileNode& node : graph.nodes) {
      if (const auto function = definitions_.functions.find(node.op);
          function != definitions_.functions.end()) {
        if (!calling_.insert(node.op).second) fail("the function {} calls itself", node.op);
        add(function->second);
        calling_.erase(node.op);
      } else {
        for (const std::string& name : graph_names(node)) add(graph_in(node, name));
      }
      if (size.nodes > kMaxNodes) fail("the model has more nodes than the limit of {}", kMaxNodes);
    }
    return size;
  }

  const Definitions& definitions_;
  std::unordered_map<const FileGraph*, Size> sizes_;
  std::unordered_set<std::string> calling_;
};

/// What the nodes of one graph can name.
struct Scope {
  std::unordered_map<std::string, std::string> names;
  /// Null for the model's graph and for a function.
  const Scope* outer = nullptr;
  /// Of the function that this lies in.
  Attributes attributes;
  /// Where its nodes go.
  Body* body = nullptr;

  [[nodiscard]] std::string operator[](const std::string& name) const {
    if (name.empty()) return name;
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (outer == nullptr) fail("the value {:?} is not defined", name);
    return (*outer)[name];
  }
};

class Flattener {
 public:
  explicit Flattener(const Definitions& definitions) : definitions_(definitions) {}

  ModelFile run() {
    Scope scope{.body = &model_.main};
    add_body(definitions_.main, scope);
    return std::move(model_);
  }

 private:
  /// The model's own graph declares its values first, and so keeps their names.
  void declare(Scope& scope, const std::string& name) {
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = fmt::format("{}#{}", name, ++renamed_);
    if (!scope.names.emplace(name, unique).second) fail("the value {:?} is defined twice", name);
  }

  void add_body(const FileGraph& graph, Scope& scope) {
    Body& body = *scope.body;
    for (const std::string& input : graph.inputs) {
      if (graph.initializers.contains(input)) continue;
      declare(scope, input);
      body.inputs.push_back(scope[input]);
    }
    body.outputs = add_graph(graph, scope);
    body.empty_stacks = graph.empty_stacks;
    put_in_order(body);
    expand_nodes(body);
    join_block_products(body, model_.initializers);
  }

  /// Returns the names of its results.
  std::vector<std::string> add_graph(const FileGraph& graph, Scope& scope) {
    for (const auto& [name, data] : graph.initializers) {
      declare(scope, name);
      model_.initializers.emplace(scope[name], data);
    }
    for (const FileNode& node : graph.nodes) {
      for (const std::string& output : node.outputs) {
        if (!output.empty()) declare(scope, output);
      }
    }
    for (const FileNode& node : graph.nodes) in_context(describe(node), [&] { add_node(node, scope); });
    std::vector<std::string> results = graph.outputs;
    for (std::string& result : results) result = scope[result];
    return results;
  }

  void add_node(const FileNode& written, const Scope& scope) {
    FileNode node{written.op, written.name, written.inputs, written.outputs, {}, written.opset};
    for (std::string& input : node.inputs) input = scope[input];
    for (std::string& output : node.outputs) output = scope[output];
    for (const auto& [name, value] : written.attributes) {
      const auto* reference = std::get_if<AttributeReference>(&value);
      if (reference == nullptr) {
        node.attributes.emplace(name, value);
      } else if (const auto given = scope.attributes.find(reference->name); given != scope.attributes.end()) {
        node.attributes.emplace(name, given->second);
      }
    }
    if (const auto function = definitions_.functions.find(node.op); function != definitions_.functions.end())
      return add_call(node, function->second, *scope.body);
    // What the tuner stores for a node must not reach another, as in the other branch of an If.
    if (const int uses = ++node_names_[node.name]; uses > 1) node.name += fmt::format("#{}", uses);
    add_bodies(written, node, scope);
    scope.body->nodes.push_back(std::move(node));
  }

  void add_call(const FileNode& call, const FileGraph& function, Body& body) {
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      fail("the function has {} inputs and {} outputs", function.inputs.size(), function.outputs.size());
    Scope scope{.attributes = call.attributes, .body = &body};
    scope.attributes.insert(function.defaults.begin(), function.defaults.end());
    for (size_t i = 0; i < function.inputs.size(); ++i)
      scope.names.emplace(function.inputs[i], i < call.inputs.size() ? call.inputs[i] : "");
    const std::vector<std::string> results = add_graph(function, scope);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      body.nodes.push_back({"Identity", call.name, {results[i]}, {call.outputs[i]}, {}, kNewestOpset});
    }
  }

  void add_bodies(const FileNode& written, FileNode& node, const Scope& outer) {
    if (node.op == "If" && (node.inputs.size() != 1 || node.inputs.front().empty()))
      fail("it needs one input, its condition");
    for (const std::string& name : graph_names(node)) {
      Scope scope{.outer = &outer, .attributes = outer.attributes, .body = &node.bodies.emplace_back()};
      add_body(graph_in(written, name), scope);
      node.attributes.erase(name);
    }
    node.captures = captures_of(node.bodies);
  }

  const Definitions& definitions_;
  ModelFile model_;
  std::unordered_set<std::string> taken_;
  std::map<std::string, int> node_names_;
  size_t renamed_ = 0;
};

}  // namespace

ModelFile flatten(const Definitions& definitions) {
  const Census census(definitions);
  return Flattener(definitions).run();
}

}  // namespace lw::importer
