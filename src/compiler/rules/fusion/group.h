#pragma once

#include <map>
#include <set>

#include "compiler/ir/computation.h"

namespace lw::rules {

/// Where a producer is computed, from the inside out.
///
///   Root
///   parallel chunk:
///     Chunk
///     for tile:
///       Tile
///       for step of a reader's loops:
///         Step
///         the reader, with what is Inline
enum class Level : std::uint8_t { Inline, Step, Tile, Chunk, Root };

/// A loop at which a scheduled stage invites its producers, where `when` holds.
struct ComputeSite {
  Symbol loop;
  Expr when = boolean(true);
};

/// A level has several sites if holes decide which loop it is.
using Sites = std::map<Level, std::vector<ComputeSite>>;

/// How a producer could keep what one tile shares with the next.
struct Sliding {
  size_t dimension;
  /// The slices that each further tile adds.
  int64_t step;
  bool is_suggested = false;
};

/// A stage that is computed in the loops of its group's root.
struct Member {
  Symbol stage;
  Level level = Level::Tile;
  /// The stage whose steps it is computed in, for Level::Step.
  Symbol host;
  std::optional<Sliding> sliding;
  /// For each of its axes, the root's axis whose tiles cut it, if there is just one.
  std::vector<std::optional<size_t>> cut_by;
  /// Of what one tile needs of it.
  double points = 0;
};

/// Stages that run together, a tile of the last one at a time. That one is the root.
struct Group {
  Symbol root;
  /// A size for each axis of the root, those of its reduction included.
  Shape tile;
  /// The axis whose tiles follow each other in a chunk, and the number of chunks along it.
  size_t serial_axis = 0;
  int64_t chunks = 1;
  bool is_parallel = false;
  /// Readers before their producers.
  std::vector<Member> members;
  double cycles = 0;
};

/// A member of a group whose root has been tiled.
struct Placement {
  Member planned;
  /// The holes for the root's tile.
  std::vector<Expr> tile;
  /// A hole for its Level, once it has been placed.
  std::optional<Expr> level;
};

/// What tile-and-fuse carries from one stage to the next.
struct Fusion {
  /// By root: the groups that are planned, but not yet tiled.
  std::map<Symbol, Group> groups;
  std::map<Symbol, Placement> placements;
  /// The stages that `rfactor` has made, which are not cut again.
  std::set<Symbol> partial_sums;
  /// The roots that have been tiled for their groups.
  std::set<Symbol> tiled;
  /// Of the groups whose roots are scheduled.
  double cycles = 0;
};

}  // namespace lw::rules
