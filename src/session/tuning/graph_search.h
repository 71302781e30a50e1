#pragma once

#include "session/engine/compiler.h"

namespace lw::tuning {

/// The calls of two plans of one model, in groups that cover the same nodes in both.
class Sites {
 public:
  Sites(const graph::Plan& first, const graph::Plan& second);

  [[nodiscard]] size_t size() const { return nodes_.size(); }
  [[nodiscard]] const std::set<std::string>& nodes_of(size_t site) const { return nodes_[site]; }
  /// Whether the plans compute it in different ways.
  [[nodiscard]] bool differs(size_t site) const { return differs_[site]; }
  /// Adds up the times of either plan's calls.
  [[nodiscard]] std::vector<double> times(const graph::Plan& plan, std::span<const double> calls) const;

 private:
  /// A call that covers no node, such as a copy, goes with the one before it.
  [[nodiscard]] std::vector<size_t> sites_of_calls(const graph::Plan& plan) const;

  std::map<std::string, size_t> site_by_node_;
  std::vector<std::set<std::string>> nodes_;
  std::vector<bool> differs_;
};

/// Tries the model without each optional pass in turn, as far as `seconds` reach, and keeps a pass from the
/// nodes where the whole network is then faster. `options` settle the shapes. A pass that has been tried has
/// an entry, if only an empty one, and is not tried again. It polls for interrupts.
graph::Exceptions search_graph(const model::Model& model, const Options& options, engine::Compiler& compiler,
                               const records::RecordStore& store, graph::Exceptions so_far, double seconds);

}  // namespace lw::tuning
