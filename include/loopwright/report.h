#pragma once

#include <cstdint>
#include <filesystem>

#include "loopwright/session.h"

namespace loopwright {

/// The figures at the top of a report.
struct ReportResult {
  double latency_ms = 0;
  /// Over the default schedules, estimated from the gains in the records.
  double speedup = 1;
  /// The recorded trials of the model's tasks, for this target and number of threads.
  std::int64_t trials = 0;
};

/// Times the model and the machine for a few seconds, and writes one self-contained HTML page about them and
/// the records in `options.db`. Refuses to replace a file that holds anything but HTML.
LOOPWRIGHT_API ReportResult write_report(const std::filesystem::path& model,
                                         const std::filesystem::path& file, const Options& options = {});

}  // namespace loopwright
