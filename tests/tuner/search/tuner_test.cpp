#include "tuner/search/tuner.h"

#include <gmock/gmock.h>

#include <deque>
#include <set>

#include "compiler/rules/derive.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"
#include "support/base/scratch_folder.h"
#include "support/base/stable_hash.h"
#include "tuner/search/stored.h"

namespace lw::search {
namespace {

using loopwright::TuneOptions;
using loopwright::TuneProgress;
using Verdict = measure::Measurement::Verdict;

/// Makes up a time, between 1 and 2 ms, from a schedule's text. Some schedules crash.
class ImaginaryMeasurer final : public measure::Measurer {
 public:
  std::function<double(const measure::Candidate&)> seconds_of = [](const measure::Candidate& candidate) {
    return 1e-3 * (1 + (std::stoi(stable_hash(candidate.schedule).substr(28), nullptr, 16) / 65536.0));
  };
  bool crashes = true;

  void submit(measure::Batch batch) override {
    for (const measure::Candidate& candidate : batch.candidates) {
      measure::Measurement result{Verdict::NotFaster, seconds_of(candidate), seconds_of(batch.incumbent)};
      if (batch.problem.cold_weights) {
        result = {.verdict = Verdict::Unmeasurable, .failure = "too cold"};
      } else if (crashes && candidate != batch.incumbent && ++trials_ % 5 == 0) {
        result = {.verdict = Verdict::Crashed, .failure = "crashed"};
      } else if (result.seconds < result.incumbent_seconds) {
        result.verdict = Verdict::Faster;
        batch.incumbent = candidate;
      }
      result.batch = batch.id;
      results_.push_back(result);
    }
  }

  std::optional<measure::Measurement> next(std::chrono::milliseconds) override {
    measure::Measurement result = results_.at(0);
    results_.pop_front();
    return result;
  }

  void cancel() override { results_.clear(); }
  [[nodiscard]] bool is_idle() const { return results_.empty(); }

 private:
  std::deque<measure::Measurement> results_;
  int trials_ = 0;
};

TuningTask product_to_tune(int64_t size) {
  const Computation computation = lang::parse_computation(
      "size N = 1\ninput A: f32[N, N]\nconst B: f32[N, N]\noutput C[i < N, j < N] = sum(k < N) A[i, k] * "
      "B[k, j]",
      "kernel", {{"N", size}});
  return {.task = {{with_canonical_names(computation)}}};
}

struct Tuning : ::testing::Test {
  ScratchFolder folder;
  records::RecordStore store{folder / "records.db", records::RecordStore::Access::Write};
  Target target{.isa = "avx2", .processor = "imaginary", .vector_bytes = 32, .threads = 2};
  ImaginaryMeasurer measurer;
  TuningTask task = product_to_tune(256);

  /// The default lies in the middle, whatever its text, so that there is always something to find.
  Tuning() {
    measurer.seconds_of = [made_up = measurer.seconds_of,
                           untuned = to_text(rules::default_schedule(task.task.variants[0], target))](
                              const measure::Candidate& candidate) {
      return candidate.schedule == untuned ? 1.5e-3 : made_up(candidate);
    };
  }

  TuningSummary tune(const TuneOptions& options) {
    return tune_tasks({task}, target, measurer, store, options);
  }

  static std::vector<records::Record> records_of(const records::RecordStore& store) {
    std::vector<records::Record> records;
    store.for_each([&](const records::Record& record) { records.push_back(record); });
    return records;
  }

  [[nodiscard]] std::vector<std::string> schedules() const {
    std::vector<std::string> texts;
    for (const records::Record& record : records_of(store)) texts.push_back(record.schedule);
    return texts;
  }
};

TEST_F(Tuning, RecordsEveryTrialAndGoesOnAfterFailures) {
  const TuningSummary summary = tune({.trials = 22});
  EXPECT_EQ(summary.trials, 22);
  EXPECT_EQ(summary.failed_trials, 4);
  EXPECT_FALSE(summary.stopped);
  EXPECT_EQ(store.tallies().at(0).records, 22);
  EXPECT_EQ(store.tallies().at(0).failed, 4);
}

TEST_F(Tuning, PassesOverAStoredScheduleThatDoesNotParse) {
  tune({.trials = 1});
  records::Record bad = records_of(store).at(0);
  bad.schedule = "spl1t i";
  bad.status = records::Record::Status::Accepted;
  bad.gain = 100;
  store = records::RecordStore(folder / "other.db", records::RecordStore::Access::Write);
  store.add({&bad, 1});
  EXPECT_FALSE(stored_best(store, task.task, target));

  EXPECT_EQ(tune({.trials = 40}).trials, 40);
  EXPECT_TRUE(stored_best(store, task.task, target));
}

TEST_F(Tuning, ResumesWithoutRepeatsAndGainsAreOverTheDefault) {
  tune({.trials = 15});
  tune({.trials = 15});
  const std::vector<std::string> tried = schedules();
  EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), 30);

  const double untuned =
      measurer.seconds_of({0, to_text(rules::default_schedule(task.task.variants[0], target))});
  records::Record fastest{.seconds = untuned};
  for (const records::Record& record : records_of(store)) {
    if (record.status == records::Record::Status::Failed) continue;
    EXPECT_NEAR(record.gain, untuned / record.seconds, 1e-9);
    if (record.seconds < fastest.seconds) fastest = record;
  }
  EXPECT_EQ(to_text(stored_best(store, task.task, target).value_or(StoredSchedule{}).schedule),
            fastest.schedule);
}

TEST_F(Tuning, EndsWhenTheSpaceIsExhausted) {
  task = product_to_tune(2);
  EXPECT_LT(tune({.trials = 100'000}).trials, 100'000);
  EXPECT_EQ(tune({}).trials, 0);
}

TEST_F(Tuning, AWinnerOverAnotherDefaultIsNotUsedButMeasuredAgainFirst) {
  tune({.trials = 1});
  records::Record old = records_of(store).at(0);
  old.baseline = "another default";
  old.schedule = "unroll written.by.hand\n";
  old.status = records::Record::Status::Accepted;
  old.gain = 5;
  store.add({&old, 1});
  EXPECT_NE(best_record(store, task.task, target), old);
  tune({.trials = 1});
  tune({.trials = 1});
  EXPECT_THAT(schedules(),
              ::testing::ElementsAre(::testing::_, old.schedule, old.schedule, ::testing::Ne(old.schedule)));
}

TEST_F(Tuning, WinnersLapseWhenTheDefaultChanges) {
  tune({.trials = 40});
  ASSERT_TRUE(stored_best(store, task.task, target));
  Target changed = target;
  changed.vector_registers = 32;
  ASSERT_EQ(record_key(task.task, changed).target, record_key(task.task, target).target);
  ASSERT_NE(to_text(rules::default_schedule(task.task.variants[0], changed)),
            to_text(rules::default_schedule(task.task.variants[0], target)));
  EXPECT_FALSE(stored_best(store, task.task, changed));
}

TEST_F(Tuning, ProgressCanStopItAtOnce) {
  std::vector<double> latencies;
  const TuningSummary summary = tune({.progress = [&](const TuneProgress& progress) {
    EXPECT_NEAR(progress.seconds + progress.seconds_left.value_or(0), 60, 1e-6);
    latencies.push_back(progress.latency_ms);
    return progress.trials < 6;
  }});
  EXPECT_TRUE(summary.stopped);
  EXPECT_EQ(schedules().size(), 6);
  EXPECT_TRUE(measurer.is_idle());
  EXPECT_TRUE(std::ranges::is_sorted(latencies, std::greater()));
  EXPECT_GE(latencies.back(), 1);
}

TEST_F(Tuning, EqualTasksAreOneWithTheirWeightsAdded) {
  double latency_ms = 0;
  const auto note_latency = [&](const TuneProgress& progress) {
    latency_ms = progress.latency_ms;
    return false;
  };
  tune({.progress = note_latency});
  const double once = latency_ms;
  tune_tasks({task, {task.task, 2}}, target, measurer, store, {.progress = note_latency});
  EXPECT_DOUBLE_EQ(latency_ms, 3 * once);
}

TEST_F(Tuning, LeavesOutATaskThatCannotBeMeasured) {
  task.cold_weights = true;
  EXPECT_THAT(error_text([&] { tune({}); }),
              ::testing::MatchesRegex("no task can be measured: task .*: too cold"));
  const TuningSummary summary =
      tune_tasks({task, product_to_tune(128)}, target, measurer, store, {.trials = 5});
  EXPECT_EQ(summary.trials, 5);
  EXPECT_EQ(summary.unmeasurable.size(), 1);
}

TEST_F(Tuning, SpendsNothingOnANetworkThatIsFastEnough) {
  TuningTask other = product_to_tune(128);
  other.network = 1;
  tune_tasks({task, other}, target, measurer, store, {.trials = 24, .required_ms = {5, 0}}, 2);
  ASSERT_EQ(store.tallies().size(), 1);
  EXPECT_EQ(store.tallies().at(0).key.task, record_key(other.task, target).task);
  EXPECT_EQ(tune_tasks({task, other}, target, measurer, store, {.required_ms = {5, 5}}, 2).trials, 0);
}

TEST_F(Tuning, EndsWhenPatienceIsSpentAndRemembersThat) {
  EXPECT_LT(tune({.trials = 1000, .patience = 10}).trials, 1000);
  EXPECT_EQ(tune({.patience = 10}).trials, 0);
}

TEST_F(Tuning, TheCostModelLearnsWhatIsFastAndRecallsItFromTheRecords) {
  const lang::KernelSource kernel = lang::parse_kernel(
      "input A: f32[256, 256]\noutput C[i < 256, j < 256] = 2 * A[i, j]\nschedule:\nhole I in 1..64\nhole J "
      "in 1..64\n"
      "split C.i by I into io, ii\nsplit C.j by J into jo, ji\nunroll ii\nvectorize ji",
      "kernel");
  task = {.task = {{kernel.computation}}, .sketch = kernel.schedule};
  const auto is_fast = [](const std::string& schedule) {
    return std::stoi(schedule.substr(schedule.find(" by ") + 4)) > 48;
  };
  measurer.seconds_of = [&](const measure::Candidate& candidate) {
    return is_fast(candidate.schedule) ? 1e-3 : 4e-3;
  };
  measurer.crashes = false;
  const auto fast_in_next = [&](int64_t trials, bool cost_model) {
    tune_tasks({task}, target, measurer, store, {.trials = trials, .seed = schedules().size()}, 1,
               {.evolution = false, .cost_model = cost_model, .descent = false});
    const std::vector<std::string> tried = schedules();
    return std::ranges::count_if(std::span(tried).last(trials), is_fast);
  };
  EXPECT_LT(fast_in_next(48, false), 24);
  EXPECT_GE(fast_in_next(8, true), 7);
}

TEST_F(Tuning, RefusesANegativeBudget) {
  EXPECT_EQ(error_text([&] { tune({.seconds = -1}); }), "cannot tune for -1 seconds");
  EXPECT_EQ(error_text([&] { tune({.trials = -1}); }), "cannot tune for -1 trials");
}

}  // namespace
}  // namespace lw::search
