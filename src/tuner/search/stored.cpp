#include "search/stored.h"

#include "base/error.h"
#include "ir/printer.h"
#include "lang/parse.h"
#include "records/withdrawal.h"
#include "search/derive.h"
#include "search/template.h"
#include "search/variant_choice.h"

namespace lw {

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

std::string baseline_of(const Task& task, const Target& target, const std::optional<Sketch>& sketch) {
  const Computation& computation = task.variants[sketch ? 0 : default_variant(task, target)];
  const Schedule schedule = sketch ? sketch->fill(first_legal_point(computation, *sketch, target))
                                   : default_schedule(computation, target);
  return stable_hash(fmt::format("{}schedule:\n{}", to_text(computation), to_text(schedule)));
}

std::optional<Record> best_record(const RecordStore& store, const Task& task, const Target& target,
                                  const std::optional<Sketch>& sketch) {
  const RecordKey key = record_key(task, target, sketch);
  // Deriving the default takes time, which an untuned task is spared.
  if (!store.has(key)) return std::nullopt;
  const std::string baseline = baseline_of(task, target, sketch);
  std::optional<Record> best = store.best(key, baseline);
  if (!best || has_readable_schedule(*best)) return best;
  // An unreadable record must not hide, for good, whatever later tuning finds.
  std::optional<Record> next;
  std::int64_t cursor = 0;
  for (const Record& record : after_withdrawals(store.since(key, cursor))) {
    if (record.status != Record::Status::Accepted || record.baseline != baseline) continue;
    if ((!next || record.gain >= next->gain) && has_readable_schedule(record)) next = record;
  }
  return next;
}

std::optional<StoredSchedule> stored_best(const RecordStore& store, const Task& task, const Target& target,
                                          const std::optional<Sketch>& sketch) {
  const std::optional<Record> best = best_record(store, task, target, sketch);
  if (!best) return std::nullopt;
  for (size_t variant = 0; variant < task.variants.size(); ++variant) {
    if (best->variant.empty() || best->variant == to_text(task.variants[variant])) {
      return StoredSchedule{variant, parse_schedule(best->schedule)};
    }
  }
  return std::nullopt;
}

}  // namespace lw
