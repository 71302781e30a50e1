#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/report/markup.h"

namespace lw::report {

/// One axis of a plot.
struct Scale {
  std::string title;
  double low = 0;
  double high = 1;
  bool is_logarithmic = false;
  std::vector<double> ticks;

  // These two widen the range to round numbers.
  static Scale linear(std::string title, double low, double high, double least_step = 0);
  static Scale logarithmic(std::string title, double low, double high);

  /// From 0 at `low` to 100 at `high`, and never beyond.
  [[nodiscard]] double percent(double value) const;
};

struct Point {
  double x = 0;
  double y = 0;
};

/// Places everything in percent, so that a plot takes any width while its text and marks keep their size.
/// A `style` is a class of the style sheet.
class Plot {
 public:
  Plot(Scale x, Scale y);

  void line(std::span<const Point> points, std::string_view style);
  void dot(Point at, double radius, std::string_view style, std::string_view tooltip);
  /// `offset` is in pixels, rightward and downward.
  void label(Point at, Point offset, std::string_view style, std::string_view text);

  /// `description` is for those who cannot see it.
  [[nodiscard]] Markup figure(std::string_view description) const;

 private:
  [[nodiscard]] Point place(Point point) const { return {x_.percent(point.x), 100 - y_.percent(point.y)}; }

  Scale x_;
  Scale y_;
  Markup marks_;
};

}  // namespace lw::report
