#pragma once

#include <optional>

#include "compiler/ir/computation.h"
#include "compiler/schedule/sketch.h"
#include "compiler/target/target.h"
#include "tuner/records/store.h"

// A schedule names the loops of its computation, so tasks come here with canonical names, unless they come
// with a user's template (`sketch`): then they have the names that it uses.

namespace lw::search {

/// For `Record::computation`. A template adds a comment with its hash, and so has records of its own.
std::string recorded_text(const Task& task, const std::optional<Sketch>& sketch);

records::RecordKey record_key(const Task& task, const Target& target,
                              const std::optional<Sketch>& sketch = {});

/// For `Record::baseline`: the hash of what runs when nothing is tuned. That is the default variant with its
/// default schedule, or a template's first legal point.
std::string baseline_of(const Task& task, const Target& target, const std::optional<Sketch>& sketch = {});
/// The same, from the default variant.
std::string baseline_of(const Computation& computation, const Target& target,
                        const std::optional<Sketch>& sketch);

/// An imported or edited record may hold a schedule that cannot be read.
bool has_readable_schedule(const records::Record& record);

/// The text of a variant from a record of format 1, which has the terms of its indices in no fixed order.
std::string migrated_text(const std::string& stored);

struct StoredSchedule {
  std::size_t variant = 0;
  Schedule schedule;
};

/// The best record over the task's present default. Schedules that cannot be read are passed over.
std::optional<records::Record> best_record(const records::RecordStore& store, const Task& task,
                                           const Target& target, const std::optional<Sketch>& sketch = {});

/// The schedule of that record; nothing if there is none, or it is for a variant that the task does not have.
std::optional<StoredSchedule> stored_best(const records::RecordStore& store, const Task& task,
                                          const Target& target, const std::optional<Sketch>& sketch = {});

}  // namespace lw::search
