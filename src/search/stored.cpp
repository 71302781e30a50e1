#include "search/stored.h"

#include "base/error.h"
#include "ir/printer.h"
#include "lang/parse.h"
#include "records/withdrawal.h"

namespace lw {
namespace {

std::optional<Record> best_readable(const RecordStore& store, const RecordKey& key) {
  std::optional<Record> best = store.best(key);
  if (!best || has_readable_schedule(*best)) return best;
  // Or it would hide, for good, whatever later tuning finds.
  std::optional<Record> next;
  std::int64_t cursor = 0;
  for (const Record& record : after_withdrawals(store.since(key, cursor))) {
    if (record.status != Record::Status::Accepted || record.compiler != compiler_version()) continue;
    if ((!next || record.gain >= next->gain) && has_readable_schedule(record)) next = record;
  }
  return next;
}

}  // namespace

bool has_readable_schedule(const Record& record) {
  try {
    parse_schedule(record.schedule);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string recorded_text(const Task& task, const std::optional<Sketch>& sketch) {
  std::string text = to_text(task.variants.front());
  if (sketch) text += fmt::format("# template {}\n", stable_hash(to_text(*sketch)));
  return text;
}

RecordKey record_key(const Task& task, const Target& target, const std::optional<Sketch>& sketch) {
  return {
      .task = stable_hash(recorded_text(task, sketch)), .target = target.key(), .threads = target.threads};
}

std::optional<StoredSchedule> stored_best(const RecordStore& store, const Task& task, const Target& target,
                                          const std::optional<Sketch>& sketch) {
  const std::optional<Record> best = best_readable(store, record_key(task, target, sketch));
  if (!best) return std::nullopt;
  for (size_t variant = 0; variant < task.variants.size(); ++variant) {
    if (best->variant.empty() || best->variant == to_text(task.variants[variant])) {
      return StoredSchedule{variant, parse_schedule(best->schedule)};
    }
  }
  return std::nullopt;
}

}  // namespace lw
