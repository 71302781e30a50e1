#pragma once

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

 private:
  bool terminal_;
  loopwright::TuneProgress shown_;
};

}  // namespace lw::cli
