#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "support/base/error.h"
#include "support/space/limits.h"
#include "support/space/progression.h"

namespace loopwright::autotune {
namespace {

void check_listable(double size) {
  if (size > lw::space::kMaxListedValues) {
    lw::fail("a range has {:.0f} values, but only an interval of integers may have more than the limit of {}",
             size, lw::space::kMaxListedValues);
  }
}

}  // namespace

struct Range::Values {
  std::optional<lw::space::Progression> progression;
  /// These two are empty for a progression.
  std::vector<Value> listed;
  std::unordered_map<Value::Variant, std::int64_t> positions;
  std::optional<std::int64_t> least_integer;
};

Range Range::interval(std::int64_t first, std::int64_t last, std::int64_t step) {
  if (step == 0) lw::fail("the interval from {} to {} has a step of 0", first, last);
  const bool is_empty = step > 0 ? last < first : last > first;
  const lw::space::Wide size = is_empty ? 0 : ((lw::space::Wide{last} - first) / step) + 1;
  if (size > lw::space::kMaxIntervalValues) {
    lw::fail("the interval from {} to {} has more values than the limit of 2^62", first, last);
  }
  const lw::space::Progression progression{first, step, static_cast<std::int64_t>(size)};
  return Range(std::make_shared<const Values>(
      Values{.progression = progression, .least_integer = std::min(first, progression.last())}));
}

Range Range::interval(std::int64_t first, std::int64_t last, std::int64_t step,
                      const std::function<Value(std::int64_t)>& generator) {
  const Range arguments = interval(first, last, step);
  check_listable(static_cast<double>(arguments.size()));
  std::vector<Value> values;
  values.reserve(arguments.size());
  for (std::int64_t i = 0; i < arguments.size(); ++i) values.push_back(generator(arguments[i].integer()));
  return set(values);
}

Range Range::real_interval(double first, double last, double step) {
  if (!std::isfinite(first) || !std::isfinite(last) || !std::isfinite(step) || step == 0) {
    lw::fail("there is no interval from {} to {} in steps of {}", first, last, step);
  }
  const double steps = std::floor((last - first) / step);
  check_listable(steps + 1);
  std::vector<Value> values;
  // One more, in case the division has rounded down.
  for (std::int64_t i = 0; static_cast<double>(i) <= steps + 1; ++i) {
    const double value = first + (static_cast<double>(i) * step);
    if (step > 0 ? value <= last : value >= last) values.emplace_back(value);
  }
  return set(values);
}

Range Range::set(const std::vector<Value>& values) {
  check_listable(static_cast<double>(values.size()));
  Values distinct;
  bool are_integers = true;
  std::int64_t least = INT64_MAX;
  for (const Value& value : values) {
    if (const auto* real = std::get_if<double>(&value.variant()); real != nullptr && std::isnan(*real)) {
      lw::fail("NaN cannot be the value of a parameter");
    }
    if (distinct.positions.emplace(value.variant(), distinct.listed.size()).second)
      distinct.listed.push_back(value);
    are_integers = are_integers && std::holds_alternative<std::int64_t>(value.variant());
    if (are_integers) least = std::min(least, value.integer());
  }
  if (are_integers) distinct.least_integer = least;
  return Range(std::make_shared<const Values>(std::move(distinct)));
}

std::int64_t Range::size() const {
  const std::optional<lw::space::Progression>& progression = values_->progression;
  return progression ? progression->size : std::ssize(values_->listed);
}

Value Range::operator[](std::int64_t position) const {
  if (position < 0 || position >= size())
    lw::fail("a range of {} values has no position {}", size(), position);
  const std::optional<lw::space::Progression>& progression = values_->progression;
  return progression ? Value((*progression)[position]) : values_->listed[position];
}

std::optional<std::int64_t> Range::position_of(const Value& value) const {
  if (const std::optional<lw::space::Progression>& progression = values_->progression) {
    const auto* integer = std::get_if<std::int64_t>(&value.variant());
    return integer != nullptr ? progression->index_of(*integer) : std::nullopt;
  }
  const auto found = values_->positions.find(value.variant());
  return found == values_->positions.end() ? std::nullopt : std::optional(found->second);
}

const std::optional<lw::space::Progression>& RangeAccess::progression(const Range& range) {
  return range.values_->progression;
}

std::optional<std::int64_t> RangeAccess::least_integer(const Range& range) {
  return range.values_->least_integer;
}

}  // namespace loopwright::autotune
