#pragma once

#include <optional>

#include "ir/computation.h"
#include "records/store.h"
#include "schedule/sketch.h"
#include "target/target.h"

// A schedule names the loops of its computation, so tasks come here with canonical names, unless they come
// with a user's template (`sketch`): then they have the names that it uses.

namespace lw {

/// For `Record::computation`. A template adds a comment with its hash, and so has records of its own.
std::string recorded_text(const Task& task, const std::optional<Sketch>& sketch);

RecordKey record_key(const Task& task, const Target& target, const std::optional<Sketch>& sketch = {});

/// For `Record::baseline`: the hash of what runs when nothing is tuned. That is the default variant with its
/// default schedule, or a template's first legal point.
std::string baseline_of(const Task& task, const Target& target, const std::optional<Sketch>& sketch = {});

/// An imported or edited record may hold a schedule that cannot be read.
bool has_readable_schedule(const Record& record);

struct StoredSchedule {
  std::size_t variant = 0;
  Schedule schedule;
};

/// The best record over the task's present default. Schedules that cannot be read are passed over.
std::optional<Record> best_record(const RecordStore& store, const Task& task, const Target& target,
                                  const std::optional<Sketch>& sketch = {});

/// The schedule of that record; nothing if there is none, or it is for a variant that the task does not have.
std::optional<StoredSchedule> stored_best(const RecordStore& store, const Task& task, const Target& target,
                                          const std::optional<Sketch>& sketch = {});

}  // namespace lw
