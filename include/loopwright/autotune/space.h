#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/autotune/count.h"
#include "loopwright/autotune/value.h"
#include "loopwright/export.h"

namespace loopwright::autotune {

/// The values of one parameter, in an order in which adjacent ones behave alike. Copies are cheap.
class LOOPWRIGHT_API Range {
 public:
  /// `first`, `first + step`, ... up to and with `last`. They are not stored, so there may be up to 2^62.
  static Range interval(std::int64_t first, std::int64_t last, std::int64_t step = 1);
  /// What `generator` makes of each value of an interval.
  static Range interval(std::int64_t first, std::int64_t last, std::int64_t step,
                        const std::function<Value(std::int64_t)>& generator);
  /// `first + i * step`, for each `i` that does not take it past `last`.
  static Range real_interval(double first, double last, double step);
  /// A value that is repeated counts once.
  static Range set(const std::vector<Value>& values);

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] Value operator[](std::int64_t position) const;
  [[nodiscard]] std::optional<std::int64_t> position_of(const Value& value) const;

 private:
  struct Values;
  explicit Range(std::shared_ptr<const Values> values) : values_(std::move(values)) {}
  friend struct RangeAccess;

  std::shared_ptr<const Values> values_;
};

struct Parameter {
  std::string name;
  Range values;
};

/// A condition that valid configurations meet.
struct Constraint {
  using Predicate = std::function<bool(std::span<const Value>)>;

  /// A Python-style expression of parameters, such as "(1024 / WPT) % LS == 0".
  Constraint(std::string expression) : text(std::move(expression)) {}
  Constraint(const char* expression) : text(expression) {}
  /// `predicate` gets the values of `names`, in that order. It must give the same answer for the same values,
  /// and is called only on the thread that makes the space. What it throws goes to the caller.
  Constraint(std::string description, std::vector<std::string> names, Predicate predicate)
      : text(std::move(description)), parameters(std::move(names)), holds(std::move(predicate)) {}

  /// The expression, or the predicate in words.
  std::string text;
  /// Both are empty for an expression.
  std::vector<std::string> parameters;
  Predicate holds;
};

/// For each parameter of a space, a position in its range.
using Point = std::vector<std::int64_t>;

class Configuration;

/// Every combination of values that meets the constraints. Copies are cheap, and any thread may use one.
class LOOPWRIGHT_API Space {
 public:
  /// Without parameters the space has one point. Throws Error if it has none, or is past a limit.
  explicit Space(std::vector<Parameter> parameters = {}, std::vector<Constraint> constraints = {});

  [[nodiscard]] const std::vector<Parameter>& parameters() const;
  [[nodiscard]] const std::vector<Constraint>& constraints() const;

  [[nodiscard]] const Count& size() const;
  /// The product of the ranges' sizes.
  [[nodiscard]] Count unconstrained_size() const;
  [[nodiscard]] bool contains(const Point& point) const;

  /// Later parameters change faster, as far as the constraints allow.
  [[nodiscard]] Point at(const Count& index) const;
  [[nodiscard]] Count index_of(const Point& point) const;
  /// The space as a unit cube, with a coordinate in (0, 1] for each parameter: each value takes a share of
  /// its axis in proportion to the configurations that it leads to. Coordinates outside the cube are clamped.
  [[nodiscard]] Point at_coordinates(std::span<const double> coordinates) const;
  /// The middle of a point's cell in that cube.
  [[nodiscard]] std::vector<double> coordinates_of(const Point& point) const;

  /// Uniform over the valid points.
  [[nodiscard]] Point sample(std::mt19937_64& random) const;
  /// The valid points that move one parameter to its next value up or down. Where a constraint forbids that
  /// move, the parameters tied to it give way as little as they can.
  [[nodiscard]] std::vector<Point> neighbours(const Point& point) const;
  /// The valid point that is fewest positions from any point. The parameter `kept` gives way last.
  [[nodiscard]] Point nearest(const Point& wanted, std::optional<std::size_t> kept = {}) const;

  [[nodiscard]] Configuration configuration(Point point) const;
  /// The valid point with these values, one for each parameter.
  [[nodiscard]] std::optional<Point> find(std::span<const Value> values) const;

 private:
  struct Chain;
  std::shared_ptr<const Chain> chain_;
};

/// A point, with the names and values that it stands for.
class LOOPWRIGHT_API Configuration {
 public:
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return space_.parameters(); }
  [[nodiscard]] const Point& point() const { return point_; }
  /// In the order of `parameters()`.
  [[nodiscard]] std::vector<Value> values() const;
  /// Throws Error for a name that is not a parameter's.
  [[nodiscard]] Value operator[](std::string_view name) const;
  /// "WPT = 4, LS = 64".
  [[nodiscard]] std::string text() const;

 private:
  Configuration(Space space, Point point) : space_(std::move(space)), point_(std::move(point)) {}
  friend class Space;

  Space space_;
  Point point_;
};

}  // namespace loopwright::autotune
