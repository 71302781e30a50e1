#include "tools/report/plot.h"

#include <algorithm>
#include <cmath>

namespace lw::report {
namespace {

/// As many as fit a narrow window.
constexpr int kMostSteps = 6;

/// Imported records may hold any number.
double drawable(double value, double least) { return value > least ? std::min(value, 1e15) : least; }

/// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is not below `value`.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

}  // namespace

Scale Scale::linear(std::string title, double low, double high, double least_step) {
  low = drawable(low, 0);
  high = std::max(drawable(high, 1e-9), low * 1.01);
  const double step = std::max(least_step, round_up((high - low) / kMostSteps));
  const int64_t first = std::llround(std::floor(low / step));
  const int64_t last = std::llround(std::ceil(high / step));
  std::vector<double> ticks;
  for (int64_t i = first; i <= last; ++i) ticks.push_back(static_cast<double>(i) * step);
  return {.title = std::move(title), .low = ticks.front(), .high = ticks.back(), .ticks = ticks};
}

Scale Scale::logarithmic(std::string title, double low, double high) {
  low = drawable(low, 1e-9) / 1.5;
  high = drawable(high, 1.5 * low) * 1.5;
  const int first = static_cast<int>(std::floor(std::log10(low)));
  const int last = static_cast<int>(std::ceil(std::log10(high)));
  Scale scale{.title = std::move(title),
              .low = 1 / round_up(1 / low),
              .high = round_up(high),
              .is_logarithmic = true};
  const auto tick = [&](double value) {
    if (value > 0.99 * scale.low && value < 1.01 * scale.high) scale.ticks.push_back(value);
  };
  for (int power = first; power <= last; power += 1 + (last - first - 1) / kMostSteps) {
    tick(std::pow(10, power));
    if (scale.high > 201 * scale.low) continue;
    tick(2 * std::pow(10, power));
    tick(5 * std::pow(10, power));
  }
  return scale;
}

double Scale::percent(double value) const {
  const double share =
      is_logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  return share > 0 ? 100 * std::min(share, 1.0) : 0;
}

Plot::Plot(Scale x, Scale y) : x_(std::move(x)), y_(std::move(y)) {
  for (const double tick : x_.ticks) {
    marks_ += markup(R"(<line class="grid" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", x_.percent(tick));
    label({tick, y_.low}, {0, 18}, "tick", fmt::format("{:g}", tick));
  }
  for (const double tick : y_.ticks) {
    marks_ += markup(R"(<line class="grid" y1="{0:.2f}%" y2="{0:.2f}%" x2="100%"/>)", 100 - y_.percent(tick));
    label({x_.low, tick}, {-8, 4}, "tick end", fmt::format("{:g}", tick));
  }
  marks_ += markup(R"(<text class="axis" x="50%" y="100%" dy="38">{}</text>)", x_.title);
  marks_ += markup(R"(<text class="axis start" dx="-44" dy="-16">{}</text>)", y_.title);
}

void Plot::line(std::span<const Point> points, std::string_view style) {
  std::string list;
  for (const Point& point : points) list += fmt::format("{:.2f},{:.2f} ", place(point).x, place(point).y);
  // A polyline takes no percentages, so it gets coordinates of its own.
  marks_ += markup(
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline class="{}" points="{}"/></svg>)",
      style, list);
}

void Plot::dot(Point at, double radius, std::string_view style, std::string_view tooltip) {
  marks_ +=
      markup("\n<circle class=\"{}\" cx=\"{:.2f}%\" cy=\"{:.2f}%\" r=\"{:.1f}\"><title>{}</title></circle>",
             style, place(at).x, place(at).y, radius, tooltip);
}

void Plot::label(Point at, Point offset, std::string_view style, std::string_view text) {
  marks_ += markup(R"(<text class="{}" x="{:.2f}%" y="{:.2f}%" dx="{:g}" dy="{:g}">{}</text>)", style,
                   place(at).x, place(at).y, offset.x, offset.y, text);
}

Markup Plot::figure(std::string_view description) const {
  return markup("<figure><svg role=\"img\" aria-label=\"{}\">{}</svg></figure>\n", description, marks_);
}

}  // namespace lw::report
