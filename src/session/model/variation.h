#pragma once

#include <optional>
#include <span>
#include <string>
#include "loopwright/session.h"
#include "session/model/shape_range.h"

namespace lw::model {

/// What is known of how one number may change from call to call.
struct Variation {
  /// Numbers of one name share a slot, if they have always been equal. Empty for none.
  std::string name;
  /// Nothing if it has to be guessed from the calls so far.
  std::optional<loopwright::SizeRange> range;
  ShapeRange::Certainty certainty = ShapeRange::Certainty::Changes;
};

/// The same for the sizes of one array, and for its elements. What a list leaves out is not known to change.
struct Variations {
  std::vector<std::optional<Variation>> sizes;
  std::vector<std::optional<Variation>> elements;
  /// Whether any size may change, as where the rank is not declared, and whether any element may.
  std::optional<Variation> any_size;
  std::optional<Variation> any_element;
};

/// How much room a guessed range has.
enum class Room : std::uint8_t {
  /// For almost any later call. Unused room takes addresses, but no memory.
  Ample,
  /// For twice the sizes so far, and only in those that are known to change.
  Modest,
};

/// For one call: each input's variations, which may be null, and the positions of the inputs that decide a
/// shape.
struct CallVariations {
  std::span<const Variations* const> inputs;
  std::span<const size_t> deciding;
};

/// A range for `key` and for the calls to come. It opens what differs in the `earlier` keys, and what is
/// known to change. If anything differs, or the model takes images of any size, it opens what may change too.
ShapeRange guess_range(const ShapeKey& key, std::span<const ShapeKey> earlier,
                       const CallVariations& variations, Room room);

/// The same for calls that take one step at a time, as a decoder's do after its prompt: a length that has
/// shrunk to 1 stays 1. Nothing unless one has, while something else has grown.
std::optional<ShapeRange> guess_range_of_steps(const ShapeKey& key, std::span<const ShapeKey> earlier,
                                               const CallVariations& variations, Room room);

/// For each of some formulas of one plan, how it varies if it is open. `source` tells that plan from others.
std::vector<std::optional<Variation>> variations_of(const std::vector<Expr>& formulas,
                                                    std::string_view source);

}  // namespace lw::model
