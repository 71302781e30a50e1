#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "text.h"

namespace lw::cli {
namespace {

constexpr double kSecondsBetweenUpdates = 0.1;
constexpr double kSecondsBetweenLines = 5;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string clock_text(double seconds) {
  const double whole = std::round(std::max(seconds, 0.0));
  return fmt::format("{:.0f}:{:02.0f}", std::floor(whole / 60), std::fmod(whole, 60));
}

std::string describe(const loopwright::TuneProgress& progress) {
  const std::string time = progress.seconds_left ? clock_text(*progress.seconds_left) + " left"
                                                 : clock_text(progress.seconds) + " spent";
  const std::string best = progress.latency_ms > 0 ? ", best " + milliseconds_text(progress.latency_ms) : "";
  return fmt::format("tuning: {}, {} trials{}", time, progress.trials, best);
}

}  // namespace

ProgressLine::ProgressLine() : terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (terminal_) std::cerr << kEraseLine;
}

void ProgressLine::update(const loopwright::TuneProgress& progress) {
  update(progress.seconds, progress.latency_ms > 0, describe(progress));
}

void ProgressLine::update(double seconds, bool has_best, const std::string& text) {
  const bool first_best = has_best && !shown_best_;
  const double interval = terminal_ ? kSecondsBetweenUpdates : kSecondsBetweenLines;
  if (!first_best && seconds < shown_seconds_ + interval) return;
  shown_seconds_ = seconds;
  shown_best_ = has_best;
  std::cerr << (terminal_ ? kEraseLine + text : text + '\n');
}

}  // namespace lw::cli
