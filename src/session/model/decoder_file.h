#pragma once

#include "session/model/declared_plans.h"

namespace lw::model {

/// A language model in the form that frontend/onnx/decoder.h describes.
struct DecoderFile {
  std::unique_ptr<const Model> model;
  /// The most tokens that it holds.
  int64_t context;
  /// The most that one run takes. A longer prompt goes in parts, so that its memory stays small.
  int64_t most_at_once;
  /// The user's, with the ranges of the model's two sizes.
  Options options;

  /// Those for a single token, and then those for several.
  [[nodiscard]] std::vector<DeclaredPlan> plans() const;
};

/// `path` is an ONNX file or its folder. A `context` of 0 takes the one that the configuration in that folder
/// states.
DecoderFile open_decoder(const std::filesystem::path& path, const Options& options, int64_t context);

}  // namespace lw::model
