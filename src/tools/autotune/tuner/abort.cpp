#include "loopwright/autotune/abort.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/base/error.h"

namespace loopwright::autotune {
namespace {

using Gauge = std::function<double(const History&)>;

/// Met when `done` reaches `goal`.
AbortCondition reaching(const Gauge& done, const Gauge& goal) {
  return {[=](const History& history) { return done(history) >= goal(history); },
          [=](const History& history) {
            return done(history) >= goal(history) ? 1 : done(history) / goal(history);
          }};
}

double all_count(const History& history) { return static_cast<double>(history.evaluations.size()); }
double valid_count(const History& history) { return static_cast<double>(history.valid_evaluations); }

Gauge constant(double goal) {
  return [goal](const History&) { return goal; };
}

Gauge share_of_space(double share) {
  if (std::isnan(share) || share < 0 || share > 1) {
    lw::fail("a fraction of the space must be from 0 to 1, not {}", share);
  }
  // 0.07 * 100 is a little over 7.
  return [share](const History& history) { return share * history.space.size().approximate() * (1 - 1e-12); };
}

/// `before_window` counts the evaluations that ended before the window began.
AbortCondition stalled(double factor, std::function<std::size_t(const History&)> before_window) {
  if (!std::isfinite(factor) || factor < 1) {
    lw::fail("a speedup must be a factor of at least 1, such as 1.05, not {}", factor);
  }
  return {[factor, before_window = std::move(before_window)](const History& history) {
    const auto& improvements = history.improvements;
    const auto in_window = std::ranges::lower_bound(improvements, before_window(history));
    if (in_window == improvements.begin()) return false;
    const double before = history.evaluations[*(in_window - 1)].outcome.cost.front();
    const double now = history.best()->outcome.cost.front();
    // `before / now < factor`, in a form that suits zero and negative costs too.
    return before == now || before - now < (factor - 1) * std::min(std::abs(before), std::abs(now));
  }};
}

void check_window(std::uint64_t window) {
  if (window == 0) lw::fail("the window of a speedup must be at least 1 evaluation");
}

}  // namespace

AbortCondition operator&&(AbortCondition a, AbortCondition b) {
  if (!a.met || !b.met) return {};
  AbortCondition both{[a = std::move(a.met), b = std::move(b.met)](const History& history) {
    return a(history) && b(history);
  }};
  if (a.progress && b.progress) {
    both.progress = [a = std::move(a.progress), b = std::move(b.progress)](const History& history) {
      return std::min(a(history), b(history));
    };
  }
  return both;
}

AbortCondition operator||(AbortCondition a, AbortCondition b) {
  if (!a.met) return b;
  if (!b.met) return a;
  AbortCondition either{[a = std::move(a.met), b = std::move(b.met)](const History& history) {
    return a(history) || b(history);
  }};
  if (a.progress && b.progress) {
    either.progress = [a = std::move(a.progress), b = std::move(b.progress)](const History& history) {
      return std::max(a(history), b(history));
    };
  } else {
    either.progress = a.progress ? a.progress : b.progress;
  }
  return either;
}

namespace until {

AbortCondition duration(Seconds limit) {
  if (!(limit.count() >= 0)) lw::fail("a tuning duration must be 0 or more seconds, not {}", limit.count());
  return reaching([](const History& history) { return history.elapsed.count(); }, constant(limit.count()));
}

AbortCondition evaluations(std::uint64_t count) {
  return reaching(all_count, constant(static_cast<double>(count)));
}

AbortCondition valid_evaluations(std::uint64_t count) {
  return reaching(valid_count, constant(static_cast<double>(count)));
}

AbortCondition fraction(double share) { return reaching(all_count, share_of_space(share)); }

AbortCondition valid_fraction(double share) { return reaching(valid_count, share_of_space(share)); }

AbortCondition cost(Cost wanted) {
  if (wanted.empty() || std::ranges::any_of(wanted, [](double x) { return std::isnan(x); })) {
    lw::fail("the cost to stop at needs at least one number, and no NaN");
  }
  return {[wanted = std::move(wanted)](const History& history) {
    if (history.best() == nullptr) return false;
    Cost best = history.best()->outcome.cost;
    if (wanted.size() > best.size()) {
      lw::fail("the cost to stop at has {} objectives, but the cost function gives {}", wanted.size(),
               best.size());
    }
    best.resize(wanted.size());
    return best <= wanted;
  }};
}

AbortCondition speedup_over_time(double factor, Seconds window) {
  if (!(window.count() > 0))
    lw::fail("the window of a speedup must be over 0 seconds, not {}", window.count());
  return stalled(factor, [window](const History& history) {
    const auto& all = history.evaluations;
    return std::ranges::upper_bound(all, history.elapsed - window, {}, &Evaluation::elapsed) - all.begin();
  });
}

AbortCondition speedup_over_evaluations(double factor, std::uint64_t window) {
  check_window(window);
  return stalled(factor, [window](const History& history) {
    return history.evaluations.size() - std::min<std::uint64_t>(window, history.evaluations.size());
  });
}

AbortCondition speedup_over_valid_evaluations(double factor, std::uint64_t window) {
  check_window(window);
  return stalled(factor, [window](const History& history) {
    std::size_t start = history.evaluations.size();
    for (std::uint64_t valid = 0; start > 0 && valid < window;) {
      if (history.evaluations[--start].outcome.valid()) ++valid;
    }
    return start;
  });
}

}  // namespace until
}  // namespace loopwright::autotune
