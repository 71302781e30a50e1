#pragma once

#include <optional>

#include "ir/computation.h"
#include "records/store.h"
#include "schedule/step.h"
#include "target/target.h"

// A schedule names the loops of its computation, so tasks come here with canonical names.

namespace lw {

RecordKey record_key(const Task& task, const Target& target);

/// A record from another version, or one that was edited, may hold a schedule that cannot be read.
bool has_readable_schedule(const Record& record);

struct StoredSchedule {
  std::size_t variant = 0;
  Schedule schedule;
};

/// The task's best schedule; nothing if the default has not been beaten, or only by a variant that the
/// task does not have. Schedules that cannot be read are passed over.
std::optional<StoredSchedule> stored_best(const RecordStore& store, const Task& task, const Target& target);

}  // namespace lw
