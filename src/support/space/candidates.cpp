#include "support/space/candidates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/base/arithmetic.h"
#include "support/space/natural.h"

namespace lw::space {
namespace {

/// Below this, rounding cannot make a quotient look whole.
constexpr double kMaxExact = 0x1p52;

/// The positive divisors, in no order.
std::vector<std::int64_t> divisors_of(std::int64_t number) {
  std::vector<std::int64_t> divisors{1};
  const auto take_out = [&](std::int64_t prime) {
    const size_t without = divisors.size();
    for (; number % prime == 0; number /= prime) {
      for (size_t i = 0; i < without; ++i) divisors.push_back(divisors[divisors.size() - without] * prime);
    }
  };
  for (std::int64_t trial = 2; trial <= number / trial; trial += trial == 2 ? 1 : 2) take_out(trial);
  if (number > 1) take_out(number);
  return divisors;
}

}  // namespace

void Candidates::narrow(const Clue& clue, const Value& factor, const Value& other) {
  if (std::holds_alternative<std::string>(other.variant())) return;
  const double number = other.number();
  const std::int64_t scale = factor.integer();
  const bool is_real = std::holds_alternative<double>(other.variant());
  const double limit = is_real || clue.is_rounded ? kMaxExact : 0x1p63;
  if (!(std::abs(number) < limit)) return;
  const auto below = is_real ? static_cast<std::int64_t>(std::floor(number)) : other.integer();
  const auto above = is_real ? static_cast<std::int64_t>(std::ceil(number)) : below;

  switch (clue.relation) {
    case Clue::Relation::Divides:
      if (number == 0) return;
      if (below != above || scale == 0 || below % scale != 0) return rule_out_all();
      divisor_of_ = std::gcd(divisor_of_, below / scale);
      return;
    case Clue::Relation::IsMultipleOf:
      if (below != above || below == 0 || Wide{multiple_of_} * std::abs(below) > INT64_MAX) return;
      multiple_of_ = std::lcm(multiple_of_, below);
      return;
    case Clue::Relation::AtMost:
      // Further factors could still bring a product below a negative bound.
      if (scale > 0 && (!clue.is_partial || below >= 0)) high_ = std::min(high_, lw::floor_div(below, scale));
      return;
    case Clue::Relation::AtLeast:
      if (scale > 0) low_ = std::max(low_, lw::ceil_div(above, scale));
      return;
  }
}

bool Candidates::admits(std::int64_t value) const {
  return value >= low_ && value <= high_ && value % multiple_of_ == 0 &&
         (divisor_of_ == 0 || (value != 0 && divisor_of_ % value == 0));
}

Progression Candidates::multiples_in(const Progression& interval) const {
  const std::int64_t low = std::max(low_, std::min(interval.first, interval.last()));
  const std::int64_t high = std::min(high_, std::max(interval.first, interval.last()));
  if (low > high) return {};
  const Wide step = interval.step > 0 ? Wide{interval.step} : -Wide{interval.step};
  const Wide near = interval.step > 0 ? Wide{low} - interval.first : Wide{interval.first} - high;
  const Wide far = interval.step > 0 ? Wide{high} - interval.first : Wide{interval.first} - low;
  auto first = static_cast<std::int64_t>((near + step - 1) / step);
  const auto last = static_cast<std::int64_t>(far / step);
  if (first > last) return {};
  if (multiple_of_ == 1) return {first, 1, last - first + 1};

  // Solves interval[first] + skipped * step = 0, modulo the multiple.
  Natural common;
  Natural inverse;
  mpz_gcdext(common.get_mpz_t(), inverse.get_mpz_t(), nullptr, Natural(interval.step).get_mpz_t(),
             Natural(multiple_of_).get_mpz_t());
  if (interval[first] % common.get_si() != 0) return {};
  const std::int64_t period = multiple_of_ / common.get_si();
  const Natural solution = -inverse * (interval[first] / common.get_si());
  const auto skipped = static_cast<std::int64_t>(mpz_fdiv_ui(solution.get_mpz_t(), period));
  if (skipped > last - first) return {};
  first += skipped;
  return {first, period, ((last - first) / period) + 1};
}

bool Candidates::lists_divisors(const Progression& multiples) const {
  return divisor_of_ != 0 && Wide{multiples.size} * multiples.size > divisor_of_;
}

double Candidates::effort(const Range& range) const {
  const std::optional<Progression>& interval = RangeAccess::progression(range);
  if (!interval) return static_cast<double>(range.size());
  const Progression multiples = multiples_in(*interval);
  // Dividing a number by a trial factor is far quicker than a test.
  constexpr double kDivisionsPerTest = 64;
  return lists_divisors(multiples) ? std::sqrt(divisor_of_) / kDivisionsPerTest
                                   : static_cast<double>(multiples.size);
}

std::vector<Progression> Candidates::positions(const Range& range) const {
  std::vector<Progression> found;
  const std::optional<Progression>& interval = RangeAccess::progression(range);
  const Progression open = interval ? multiples_in(*interval) : Progression{0, 1, range.size()};
  if (open.size == 0) return {};
  if (*this == Candidates() || (interval && divisor_of_ == 0)) return {open};
  if (interval && lists_divisors(open)) {
    for (const std::int64_t divisor : divisors_of(divisor_of_)) {
      for (const std::int64_t value : {divisor, -divisor}) {
        const std::optional<std::int64_t> position = interval->index_of(value);
        if (position && admits(value)) found.push_back({*position, 1, 1});
      }
    }
    std::ranges::sort(found, {}, &Progression::first);
    return found;
  }
  for (std::int64_t i = 0; i < open.size; ++i) {
    if (admits(range[open[i]].integer())) found.push_back({open[i], 1, 1});
  }
  return found;
}

}  // namespace lw::space
