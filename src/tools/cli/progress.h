#pragma once

#include <string>

#include "loopwright/tune.h"

namespace lw::cli {

/// Shows tuning on standard error: one updating line on a terminal, and an occasional line elsewhere.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  /// Erases the terminal's line.
  ~ProgressLine();

  void update(const loopwright::TuneProgress& progress);
  /// The first line that has a best result is shown at once.
  void update(double seconds, bool has_best, const std::string& text);

 private:
  bool terminal_;
  double shown_seconds_ = 0;
  bool shown_best_ = false;
};

}  // namespace lw::cli
