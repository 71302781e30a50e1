#pragma once

#include <algorithm>
#include <array>
#include <set>

#include "frontend/graph/layers.h"

namespace lw::graph {

/// The passes whose absence moves some network's time by 3%, and which the tuner may therefore keep from
/// some nodes. The cheapest to try come first.
inline constexpr std::array<std::string_view, 7> kOptionalPasses{
    "group_for_tiling",     "fuse_horizontally",       "fuse_prologues", "commute_linear_nodes",
    "concatenate_in_place", "fold_scale_into_weights", "channels_last"};

/// By optional pass: the names of the model's nodes that it leaves alone.
using Exceptions = std::map<std::string, std::set<std::string>>;

/// Whether a pass may change a node.
using MayChange = std::function<bool(const Node&)>;

/// What the tuner has decided for a whole model, or wants to learn about it.
struct Decisions {
  LayerFormats formats;
  /// These layers get the inputs and outputs of passes/probe_layers.h, after the graph's own.
  std::vector<std::string> probed;
  Exceptions exceptions;

  /// It lasts as long as this does.
  [[nodiscard]] MayChange scope_of(const std::string& pass) const {
    const auto names = exceptions.find(pass);
    if (names == exceptions.end()) return [](const Node&) { return true; };
    return [names](const Node& node) {
      return std::ranges::none_of(node.origins,
                                  [&](const Origin& origin) { return names->second.contains(origin.name); });
    };
  }
};

}  // namespace lw::graph
