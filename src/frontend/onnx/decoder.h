#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

// The names of the two sizes that a decoder leaves open.
inline constexpr std::string_view kNewTokens = "tokens";
inline constexpr std::string_view kPastTokens = "past";

struct DecoderSizes {
  /// The positions for which the cache has room.
  int64_t room;
  /// The last dimension of the cache, for a model that leaves it open.
  std::optional<int64_t> head;
};

/// Wraps a language model, whose inputs are tokens, perhaps their mask and positions, and the keys and values
/// of earlier tokens. The result is for one sequence, and has these inputs:
///
///   tokens  i64[tokens]
///   past    u8[past, 0]   says by its shape how many tokens came before
///   cache   [...]         all layers' keys and values, to which each run adds its own in place
///
/// Its one output has the logits of the last token.
ModelFile decoder_of(ModelFile file, const DecoderSizes& sizes);

}  // namespace lw::importer
