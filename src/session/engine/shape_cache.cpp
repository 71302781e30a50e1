#include "session/engine/shape_cache.h"

#include <algorithm>

#include "support/base/helper_thread.h"
#include "support/base/stopwatch.h"

namespace lw::engine {

SharedExecutable::SharedExecutable(std::shared_ptr<const Executable> executable)
    : executable_(std::move(executable)) {
  scratch_bytes_ = idle_.emplace_back(std::make_unique<Runner>(executable_))->scratch_bytes();
  const std::string source = fmt::format("{}", fmt::ptr(this));
  for (const model::OutputArray& output : executable_->source.outputs)
    variations_.push_back(
        {model::variations_of(output.open, source), model::variations_of(output.formulas, source)});
}

std::unique_ptr<Runner> SharedExecutable::take_runner() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Runner> runner = std::move(idle_.back());
  idle_.pop_back();
  return runner;
}

std::vector<Array> SharedExecutable::run(std::span<const Array* const> inputs,
                                         std::span<const int64_t> open_sizes, std::span<const Array> into) {
  std::optional<CallerLimit::Place> place;
  if (!open_sizes.empty()) place.emplace(callers_);
  std::unique_ptr<Runner> runner = take_runner();
  if (!runner) runner = std::make_unique<Runner>(executable_);
  const double units = volume_of(open_sizes);
  const auto timed_run = [&] {
    const Stopwatch watch;
    std::vector<Array> outputs = runner->run_on(inputs, open_sizes, into);
    seconds_per_unit_.store(watch.seconds() / units, std::memory_order_relaxed);
    return outputs;
  };
  // A short run is over before anyone could want to stop it, and a helper thread would slow it down.
  constexpr double kLongRunSeconds = 0.25;
  const bool is_long = seconds_per_unit_.load(std::memory_order_relaxed) * units > kLongRunSeconds;
  std::vector<Array> outputs = is_long ? interruptibly(timed_run) : timed_run();
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(runner));
  return outputs;
}

void SharedExecutable::rest() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

std::shared_ptr<SharedExecutable> ShapeCache::add(const ShapeKey& key,
                                                  std::shared_ptr<const Executable> executable) {
  auto shared = std::make_shared<SharedExecutable>(std::move(executable));
  insert({key, shared});
  return shared;
}

std::shared_ptr<SharedExecutable> ShapeCache::find(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  rest_oldest_awake();
  return found->executable;
}

void ShapeCache::insert(Entry entry) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() == kMaxEntries) entries_.pop_back();
  size_t bytes = 0;
  for (const Entry& older : entries_) bytes += older.executable->scratch_bytes();
  for (; bytes > kMaxScratchBytes; entries_.pop_back()) bytes -= entries_.back().executable->scratch_bytes();
  entries_.push_front(std::move(entry));
  rest_oldest_awake();
}

void ShapeCache::rest_oldest_awake() {
  if (entries_.size() > kMaxAwake) std::next(entries_.begin(), kMaxAwake)->executable->rest();
}

}  // namespace lw::engine
