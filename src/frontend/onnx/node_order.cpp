#include "frontend/onnx/node_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "support/base/error.h"

namespace lw::importer {
namespace {

/// For each node, those that it needs.
std::vector<std::vector<size_t>> find_sources(const Body& body) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t position = 0; position < body.nodes.size(); ++position) {
    for (const std::string& output : body.nodes[position].outputs) {
      if (!output.empty()) producers.emplace(output, position);
    }
  }
  std::vector<std::vector<size_t>> sources;
  for (const FileNode& node : body.nodes) {
    std::vector<size_t>& own = sources.emplace_back();
    const auto add = [&](const std::string& name) {
      if (const auto found = producers.find(name); found != producers.end()) own.push_back(found->second);
    };
    std::ranges::for_each(node.reads(), add);
  }
  return sources;
}

}  // namespace

void put_in_order(Body& body) {
  const std::vector<std::vector<size_t>> sources = find_sources(body);
  std::vector<std::vector<size_t>> readers(sources.size());
  std::vector<size_t> waiting(sources.size());
  std::set<size_t> ready;
  for (size_t node = 0; node < sources.size(); ++node) {
    for (const size_t source : sources[node]) readers[source].push_back(node);
    waiting[node] = sources[node].size();
    if (waiting[node] == 0) ready.insert(node);
  }
  std::vector<FileNode> ordered;
  while (!ready.empty()) {
    const size_t node = ready.extract(ready.begin()).value();
    ordered.push_back(std::move(body.nodes[node]));
    for (const size_t reader : readers[node]) {
      if (--waiting[reader] == 0) ready.insert(reader);
    }
  }
  if (ordered.size() < sources.size()) {
    // Going back from any node that is left, far enough, ends on a cycle.
    const auto is_left = [&](size_t node) { return waiting[node] > 0; };
    size_t node = 0;
    while (!is_left(node)) ++node;
    std::vector<bool> seen(sources.size(), false);
    for (; !seen[node]; node = *std::ranges::find_if(sources[node], is_left)) seen[node] = true;
    fail("the graph has a cycle: {} needs its own result", describe(body.nodes[node]));
  }
  body.nodes = std::move(ordered);
}

}  // namespace lw::importer
