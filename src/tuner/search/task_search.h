#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/target/target.h"
#include "tuner/measure/measurer.h"
#include "tuner/records/store.h"
#include "tuner/search/model_ranker.h"
#include "tuner/search/policy.h"

namespace lw::search {

struct Proposal {
  measure::Candidate candidate;
  std::vector<std::int64_t> holes;
  /// The names of the rules behind its sketch.
  std::vector<std::string> rules;
};

/// What the searches of one run share. All that it points to outlives them.
struct SearchContext {
  Target target;
  records::RecordStore* store = nullptr;
  Learner* learner = nullptr;
  std::span<const rules::Rule> added_rules;
  SearchMethod method;
};

/// What the rules make of a task. A template, if there is one, takes the place of the derived sketches.
/// Without a user's rules, those of several tasks may be made at once.
struct Derivation {
  Derivation(const Task& task, const std::optional<Sketch>& sketch, const SearchContext& context);

  std::unique_ptr<TaskSpace> space;
  size_t default_variant;
  std::string baseline;
};

/// The search for one task's schedule: what has been tried, the incumbent, and the policy.
/// It learns only from the store, so resuming, and following another tuner, are the ordinary case.
class TaskSearch {
 public:
  TaskSearch(const Task& task, const std::optional<Sketch>& sketch, Derivation derivation, bool cold_weights,
             const SearchContext& context, std::uint64_t seed);

  /// Takes in the records that have been added since the last call.
  void catch_up();
  /// Passes what it has taken in to the cost model.
  void teach() { ranker_->teach(); }
  /// Up to `count` schedules that nobody has tried; none once the space is exhausted.
  [[nodiscard]] std::vector<Proposal> propose(std::int64_t count, Policy::Phase phase);
  /// Commits a trial. `incumbent_gain` belongs to the schedule that it was timed against.
  records::Record record(const Proposal& proposal, const measure::Measurement& measurement,
                         double incumbent_gain);

  [[nodiscard]] const std::vector<std::string>& variant_texts() const { return texts_; }
  [[nodiscard]] const TaskSpace& space() const { return *space_; }
  [[nodiscard]] const measure::Candidate& incumbent() const { return incumbent_; }
  [[nodiscard]] bool has_winner() const { return has_winner_; }
  /// The incumbent's speed-up over the default schedule.
  [[nodiscard]] double gain() const { return gain_; }
  [[nodiscard]] const std::string& family() const { return family_; }
  /// In this run and earlier ones.
  [[nodiscard]] std::int64_t trials() const { return std::ssize(tried_) - 1; }
  [[nodiscard]] std::int64_t trials_since_gain() const { return trials_since_gain_; }

 private:
  struct FormerWinner {
    Proposal proposal;
    double gain = 0;
  };

  /// Nothing once the space is exhausted.
  std::optional<Proposal> next_proposal();
  void learn(const records::Record& record);
  void observe(const TaskSpace::Point& point, double gain);

  records::RecordStore* store_;
  records::RecordKey key_;
  std::string baseline_;
  std::string family_;
  std::vector<std::string> texts_;
  /// On the heap, since they point to each other.
  std::unique_ptr<TaskSpace> space_;
  std::unique_ptr<ModelRanker> ranker_;
  std::unique_ptr<Policy> policy_;

  std::int64_t cursor_ = 0;
  /// By text: several points may give one schedule.
  std::set<measure::Candidate> tried_;
  measure::Candidate incumbent_;
  bool has_winner_ = false;
  double gain_ = 1;
  std::int64_t trials_since_gain_ = 0;
  /// By baseline, the best winner over each other default. These are tried first, and have to win again.
  std::map<std::string, FormerWinner> former_winners_;
};

}  // namespace lw::search
