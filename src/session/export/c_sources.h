#pragma once

#include <map>
#include <string>

#include "session/export/size_code.h"
#include "session/export/standalone.h"

namespace lw::exporter {

/// The first words of every header that is written.
inline constexpr std::string_view kHeaderBanner = "/* Written by loopwright compile";

/// What starts the names that a library's own objects share.
inline std::string internal_prefix(const std::string& prefix) { return prefix + "_internal_"; }

/// What a library's header says of its model.
struct Interface {
  std::vector<model::OutputArray> inputs;
  std::vector<model::OutputArray> outputs;
  SizeCode sizes;
  /// Of a decoder.
  std::optional<int64_t> context;
};

/// By file name: `library.h`, `library.c` and the runtime that it includes.
std::map<std::string, std::string> c_sources(const Standalone& network, const Interface& interface,
                                             const Target& target, const std::string& prefix);

size_t workspace_bytes(const Standalone& network);

}  // namespace lw::exporter
