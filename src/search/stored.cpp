#include "search/stored.h"

#include "ir/printer.h"
#include "lang/parse.h"

namespace lw {

RecordKey record_key(const Task& task, const Target& target) {
  return {
      .task = stable_hash(to_text(task.variants.front())), .target = target.key(), .threads = target.threads};
}

std::optional<StoredSchedule> stored_best(const RecordStore& store, const Task& task, const Target& target) {
  const RecordKey key = record_key(task, target);
  const std::optional<Record> best = store.best(key);
  if (!best) return std::nullopt;
  for (size_t variant = 0; variant < task.variants.size(); ++variant) {
    if (best->variant.empty() || best->variant == to_text(task.variants[variant])) {
      const std::string origin =
          fmt::format("the schedule of task {} in {}", key.task, store.path().string());
      return StoredSchedule{variant, parse_schedule(best->schedule, origin)};
    }
  }
  return std::nullopt;
}

}  // namespace lw
