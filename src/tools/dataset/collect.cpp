#include "tools/dataset/collect.h"

#include <algorithm>
#include <set>

#include "session/model/precision.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/stable_hash.h"
#include "support/base/stopwatch.h"
#include "support/base/worker_program.h"
#include "tools/dataset/files.h"
#include "tools/dataset/splits.h"
#include "tools/dataset/task_sampler.h"
#include "tuner/measure/cluster_measurer.h"
#include "tuner/measure/local_measurer.h"
#include "tuner/records/record.h"

namespace lw::dataset {
namespace {

using loopwright::dataset::Collected;
using loopwright::dataset::CollectOptions;

constexpr std::chrono::milliseconds kProgressInterval(100);
constexpr int64_t kMostPrograms = 100'000;

struct Wanted {
  const ListedTask* task;
  Split split;
};

/// Takes the kinds of task of each network in turn, or one network's hundreds of like layers would crowd out
/// the rest.
std::vector<const ListedTask*> in_turns(const std::vector<const ListedTask*>& tasks) {
  std::map<std::string, size_t> seen;
  std::map<std::pair<size_t, std::string>, const ListedTask*> order;
  std::map<std::string, const ListedTask*> shuffled;
  for (const ListedTask* task : tasks) shuffled.emplace(stable_hash(task->key()).substr(8), task);
  for (const auto& [hash, task] : shuffled) {
    const std::string kind = task->uses.front().network + task->name.substr(0, task->name.find(' '));
    order.emplace(std::pair(seen[kind]++, hash), task);
  }
  std::vector<const ListedTask*> ordered;
  ordered.reserve(order.size());
  for (const auto& [place, task] : order) ordered.push_back(task);
  return ordered;
}

/// The same on every machine, so that shards agree.
std::vector<Wanted> wanted_tasks(const Dataset& dataset, const CollectOptions& options) {
  std::vector<Wanted> all;
  std::vector<const ListedTask*> others;
  const std::map<std::string, Split> splits = splits_of(dataset);
  for (const auto& [key, split] : splits) {
    const ListedTask& task = dataset.tasks.at(key);
    if (split == Split::HeldOut && options.held_out_programs > 0) all.push_back({&task, split});
    if (split <= Split::Validation && task.flops <= 1e9 * options.max_gflop) others.push_back(&task);
  }
  others = in_turns(others);
  for (int64_t i = 0; i < std::min(std::ssize(others), options.tasks); ++i)
    all.push_back({others[i], splits.at(others[i]->key())});
  std::vector<Wanted> own;
  for (size_t i = options.shard - 1; i < all.size(); i += options.shards) own.push_back(all[i]);
  return own;
}

void check(const CollectOptions& options) {
  if (options.shard < 1 || options.shard > options.shards)
    fail("there is no shard {} of {}: they count from 1", options.shard, options.shards);
  if (options.tasks < 0 || options.held_out_programs < 0 || options.programs < 1 || !(options.max_gflop > 0))
    fail("the numbers of tasks, programs and operations must be positive");
  if (std::max(options.programs, options.held_out_programs) > kMostPrograms)
    fail("a task can have at most {} programs", kMostPrograms);
}

Dataset with_tasks(const std::filesystem::path& folder, std::vector<std::string>& warnings) {
  Dataset dataset = open_for_writing(folder);
  if (!dataset.tasks.empty()) return dataset;
  dataset.tasks = read_dataset({}).tasks;
  std::vector<ListedTask> tasks;
  tasks.reserve(dataset.tasks.size());
  for (const auto& [key, task] : dataset.tasks) tasks.push_back(task);
  append_tasks(folder, tasks);
  warnings.push_back(
      fmt::format("{} listed no task, so it now lists those of the shipped dataset", folder.string()));
  return dataset;
}

class Collector {
 public:
  Collector(measure::Measurer& measurer, const Target& target, const std::filesystem::path& folder,
            const CollectOptions& options)
      : measurer_(measurer), target_(target), folder_(folder), options_(options) {}

  Collected run() && {
    const Dataset dataset = with_tasks(folder_, result_.warnings);
    std::set<std::string> done;
    for (const Survey& survey : dataset.surveys) {
      if (survey.hardware() == target_.hardware()) done.insert(survey.task);
    }
    std::deque<Wanted> left;
    for (const Wanted& wanted : wanted_tasks(dataset, options_)) {
      if (!done.contains(wanted.task->key())) left.push_back(wanted);
      ++result_.wanted_tasks;
    }
    result_.tasks = result_.wanted_tasks - std::ssize(left);

    if (result_.wanted_tasks == 0) {
      result_.warnings.emplace_back(
          "no task is wanted: none is asked for, or each is too long, in another shard, or of a held-out "
          "network at a size that is "
          "not scored");
    }

    while ((!left.empty() || !resting_.empty() || !in_hand_.empty()) && may_go_on()) {
      const bool has_room = in_hand_.size() < measurer_.capacity();
      if (has_room && resting_.size() > (left.empty() ? 0 : 1)) {
        go_on(std::move(resting_.front()));
        resting_.pop_front();
      } else if (has_room && !left.empty()) {
        start(left.front());
        left.pop_front();
      } else if (const std::optional<measure::Measurement> measurement = measurer_.next(kProgressInterval)) {
        take(*measurement);
      }
    }
    measurer_.cancel();
    result_.seconds = watch_.seconds();
    return result_;
  }

 private:
  struct Job {
    const ListedTask* task;
    TaskSampler sampler;
  };

  bool may_go_on() {
    result_.seconds = watch_.seconds();
    return !options_.progress || options_.progress(result_);
  }

  void start(const Wanted& wanted) {
    const int64_t programs = wanted.split == Split::HeldOut ? options_.held_out_programs : options_.programs;
    go_on({wanted.task, TaskSampler(*wanted.task, target_, programs, wanted.split, options_.seed)});
  }

  void take(const measure::Measurement& measurement) {
    auto entry = in_hand_.extract(measurement.batch);
    if (!entry) return;
    Job& job = entry.mapped();
    if (measurement.verdict == measure::Measurement::Verdict::Unmeasurable) {
      give_up(job, measurement.failure);
      if (in_hand_.empty()) measurer_.cancel();
      return;
    }
    job.sampler.take(measurement);
    if (job.sampler.is_between_passes()) return resting_.push_back(std::move(job));
    if (job.sampler.is_idle()) return go_on(std::move(job));
    in_hand_.insert(std::move(entry));
  }

  void go_on(Job job) {
    if (std::optional<measure::Batch> batch = job.sampler.next_batch()) {
      batch->id = batches_++;
      in_hand_.emplace(batch->id, std::move(job));
      measurer_.submit(std::move(*batch));
    } else if (const std::optional<Survey> survey = job.sampler.finish()) {
      append_survey(folder_, *survey, options_.shard, options_.shards);
      ++result_.tasks;
      result_.programs += std::ssize(survey->programs);
    } else {
      give_up(job, "none of its programs runs");
    }
  }

  void give_up(const Job& job, std::string_view reason) {
    result_.warnings.push_back(fmt::format("{} cannot be measured: {}", job.task->name, reason));
  }

  measure::Measurer& measurer_;
  const Target& target_;
  const std::filesystem::path& folder_;
  const CollectOptions& options_;
  Stopwatch watch_;
  /// By the numbers of their batches.
  std::map<int64_t, Job> in_hand_;
  /// Another task runs between two passes, so that they share neither their moment nor their buffers.
  std::deque<Job> resting_;
  int64_t batches_ = 0;
  Collected result_;
};

}  // namespace

Collected collect_with(measure::Measurer& measurer, const Target& target, const std::filesystem::path& folder,
                       const CollectOptions& options) {
  check(options);
  require_cpu(target.isa, "a dataset");
  return Collector(measurer, target, folder, options).run();
}

}  // namespace lw::dataset

namespace loopwright {

dataset::Collected dataset::collect(const std::filesystem::path& folder, const CollectOptions& options) {
  lw::require_cpu(options.target, "a dataset");
  lw::measure::LocalMeasurer measurer(lw::worker_program());
  const lw::Target target = lw::model::tried(lw::find_target(options.target, options.threads));
  return lw::with_enough_stack([&] { return lw::dataset::collect_with(measurer, target, folder, options); });
}

dataset::Collected internal::collect_on(const Cluster& cluster, const std::filesystem::path& folder,
                                        const dataset::CollectOptions& options) {
  lw::measure::ClusterMeasurer measurer(cluster);
  const lw::Target target = lw::measure::decode_hardware(cluster.hardware);
  return lw::with_enough_stack([&] { return lw::dataset::collect_with(measurer, target, folder, options); });
}

}  // namespace loopwright
