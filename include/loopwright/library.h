#pragma once

#include "loopwright/session.h"

namespace loopwright {

struct LibraryOptions {
  /// Starts the library's symbols, before an underscore. Empty takes it from the file: `net` for `libnet.so`.
  std::string prefix;
  /// Compiles the runtime and links. Empty means `cc`, or for another architecture GNU's cross-compiler.
  std::string c_compiler;
  /// Whether the model is a language model, as for a Decoder, and the `context` of that.
  bool is_decoder = false;
  std::int64_t context = 0;
};

struct LibraryResult {
  std::filesystem::path header;
  std::string prefix;
  std::int64_t weight_bytes = 0;
  std::int64_t workspace_bytes = 0;
};

/// Compiles a model into a shared (`.so`) or static (`.a`) library, with a C header beside it. `options` must
/// settle every input's shape, and may name a target that this machine lacks.
LOOPWRIGHT_API LibraryResult write_library(const std::filesystem::path& model,
                                           const std::filesystem::path& library, const Options& options = {},
                                           const LibraryOptions& how = {});

}  // namespace loopwright
