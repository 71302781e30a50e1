#include "loopwright/autotune/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "support/base/error.h"
#include "tools/autotune/techniques/visited.h"
#include "tools/autotune/tuner/log_lines.h"
#include "tools/autotune/tuner/resume.h"
#include "tools/autotune/tuner/time_limit.h"

namespace loopwright::autotune {
namespace {

using Clock = std::chrono::steady_clock;
using SharedCost = std::shared_ptr<const CostFunction>;

/// After so many proposals in a row that were all measured before, the tuner draws a new point itself.
constexpr int kMostRepeats = 64;

/// What a technique is told of a point that has no evaluation.
Outcome unknown_outcome() { return {Failure::Run, "its evaluation did not end"}; }

std::string name_of(const Configuration& configuration) {
  return configuration.parameters().empty() ? "the only configuration" : configuration.text();
}

}  // namespace

struct Tuner::State {
  State(Space space, TunerOptions given) : options(std::move(given)), history{std::move(space)} {
    if (options.timeout && !(options.timeout->count() > 0)) {
      lw::fail("the time-out must be over 0 seconds, not {}", options.timeout->count());
    }
    if (!options.technique) options.technique = make_technique("model-guided");
    if (!options.log.empty()) take_in(resume(log.emplace(options.log), history.space, options.cost_meaning));
    // Otherwise a resumed run would begin by drawing all the same points again.
    random.seed(options.seed + 0x9e3779b97f4a7c15 * history.evaluations.size());
  }

  void take_in(EarlierRuns runs) {
    for (Evaluation& evaluation : runs.evaluations) {
      history.elapsed = evaluation.elapsed;
      remember(std::move(evaluation));
    }
    for (const auto& [point, deaths] : runs.deaths) {
      // One death may have been a kill or a power cut, so the point gets another try, after all others.
      if (deaths == 1) {
        visited.set_aside(point);
        postponed.push_back(point);
      } else {
        record(history.space.configuration(point),
               {Failure::Run, "the process died twice while measuring it"});
      }
    }
  }

  void remember(Evaluation evaluation) {
    if (evaluation.outcome.valid()) {
      ++history.valid_evaluations;
      const Evaluation* best = history.best();
      if (best == nullptr || evaluation.outcome.cost < best->outcome.cost) {
        history.improvements.push_back(history.evaluations.size());
      }
    }
    history.evaluations.push_back(std::move(evaluation));
    visited.catch_up();
  }

  void record(const Configuration& configuration, Outcome outcome) {
    std::erase(postponed, configuration.point());
    remember({configuration, std::move(outcome), history.elapsed, std::chrono::system_clock::now()});
    if (log) log->append(evaluation_line(history.evaluations.back()));
  }

  /// Starts the clock, which stands still between the caller's calls.
  SharedCost begin(const CostFunction& cost) {
    if (!cost) lw::fail("the cost function is empty");
    counted_until = Clock::now();
    // A call that overruns outlives the caller's function, so it needs a copy.
    return options.timeout ? std::make_shared<const CostFunction>(cost) : SharedCost(SharedCost(), &cost);
  }

  void count_time() {
    const Clock::time_point now = Clock::now();
    history.elapsed += now - std::exchange(counted_until, now);
  }

  void answer_proposal() {
    const std::optional<Point> point = std::exchange(proposal, {});
    if (!point) return;
    const Outcome* outcome = visited.outcome_of(*point);
    options.technique->report(*point, outcome != nullptr ? *outcome : unknown_outcome());
  }

  std::optional<Point> next_point() {
    answer_proposal();  // An exception may have left one open.
    if (visited.covers_space()) return postponed.empty() ? std::nullopt : std::optional(postponed.back());
    if (!technique_started) options.technique->start(history, random());
    technique_started = true;
    for (int repeats = 0; repeats < kMostRepeats; ++repeats) {
      Point point = options.technique->propose();
      if (point.size() != history.space.parameters().size() || !history.space.contains(point)) {
        lw::fail("the technique proposed the positions [{}], which are not a valid point of the space",
                 fmt::join(point, ", "));
      }
      proposal = point;
      if (!visited.contains(point)) return point;
      answer_proposal();
    }
    return visited.draw_other(random);
  }

  /// Nothing if the call overran.
  std::optional<Outcome> call(const SharedCost& cost, const Configuration& configuration) const {
    try {
      return options.timeout ? call_within(*options.timeout, cost, configuration) : (*cost)(configuration);
    } catch (const std::exception& error) {
      std::throw_with_nested(
          Error(fmt::format("the cost function threw for {}: {}", name_of(configuration), error.what())));
    }
  }

  [[nodiscard]] Outcome checked(Outcome outcome, const Configuration& configuration) const {
    if (!outcome.valid()) return outcome;
    if (outcome.cost.empty()) lw::fail("the cost function gave no number for {}", name_of(configuration));
    for (const double objective : outcome.cost) {
      if (!std::isfinite(objective)) return {Failure::Run, fmt::format("the cost is {}", objective)};
    }
    const Evaluation* best = history.best();
    if (best != nullptr && best->outcome.cost.size() != outcome.cost.size()) {
      lw::fail("the cost function gave {} objectives for {}, but {} for earlier configurations",
               outcome.cost.size(), name_of(configuration), best->outcome.cost.size());
    }
    return outcome;
  }

  void measure(const SharedCost& cost, const Configuration& configuration) {
    if (log) log->append(started_line(configuration));
    std::optional<Outcome> outcome;
    try {
      outcome = call(cost, configuration);
      if (outcome) outcome = checked(std::move(*outcome), configuration);
    } catch (...) {
      count_time();
      if (log) log->append(abandoned_line(configuration));
      throw;
    }
    count_time();
    if (outcome) return record(configuration, std::move(*outcome));
    const double limit = options.timeout.value_or(Seconds()).count();
    record(configuration, {Failure::Timeout, fmt::format("it took more than {} s", limit)});
    lw::fail(
        "the cost function took more than {} s for {}, and cannot be stopped; that is recorded as a "
        "failure, and all earlier results are kept",
        limit, name_of(configuration));
  }

  bool step(const SharedCost& cost) {
    std::optional<Point> point = next_point();
    if (!point) return false;
    measure(cost, history.space.configuration(std::move(*point)));
    answer_proposal();
    return true;
  }

  /// Whether the user wants to go on.
  [[nodiscard]] bool show_progress(const AbortCondition& abort) const {
    if (!options.progress) return true;
    const double covered =
        static_cast<double>(history.evaluations.size()) / history.space.size().approximate();
    if (abort.progress) return options.progress(history, std::max(covered, abort.progress(history)));
    return options.progress(history, abort.met ? std::nullopt : std::optional(covered));
  }

  TunerOptions options;
  History history;
  Visited visited{history};
  std::vector<Point> postponed;
  std::optional<LogFile> log;
  std::mt19937_64 random;
  bool technique_started = false;
  /// The point that the technique awaits a report on.
  std::optional<Point> proposal;
  Clock::time_point counted_until;
};

Tuner::Tuner(Space space, TunerOptions options)
    : state_(std::make_unique<State>(std::move(space), std::move(options))) {}
Tuner::Tuner(Tuner&&) noexcept = default;
Tuner& Tuner::operator=(Tuner&&) noexcept = default;
Tuner::~Tuner() = default;

bool Tuner::step(const CostFunction& cost) {
  if (!state_->step(state_->begin(cost))) return false;
  std::ignore = state_->show_progress({});
  return true;
}

const History& Tuner::tune(const CostFunction& cost, const AbortCondition& abort) {
  const SharedCost shared = state_->begin(cost);
  while (!(abort.met && abort.met(history()))) {
    if (!state_->step(shared) || !state_->show_progress(abort)) break;
  }
  return history();
}

const History& Tuner::history() const { return state_->history; }

}  // namespace loopwright::autotune
