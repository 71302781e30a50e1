#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "loopwright/error.h"

// Throughout, an empty `db` means the tuning database in the user's cache folder.

namespace loopwright {

/// The trials of one task on one target with one number of threads.
struct TaskRecords {
  /// The hash of the task's text.
  std::string task;
  std::string target;
  int threads = 0;
  std::int64_t records = 0;
  std::int64_t failed = 0;
  /// Of the best schedule over the default one; 1 if none has beaten it.
  double speedup = 1;
  /// Of the best schedule; nothing if none has beaten the default one.
  std::optional<double> latency_ms;
};

struct RecordListing {
  std::filesystem::path db;
  std::int64_t records = 0;
  std::vector<TaskRecords> tasks;
};

/// A database that does not exist has no records, and is not created.
LOOPWRIGHT_API RecordListing list_records(const std::filesystem::path& db);

/// Writes every record to `file` as JSON lines, and returns how many there are. Refuses to replace a file
/// that holds anything but an earlier export.
LOOPWRIGHT_API std::int64_t export_records(const std::filesystem::path& db,
                                           const std::filesystem::path& file);

// These two add the records that `db` lacks, and return how many. After an error they have added none.

LOOPWRIGHT_API std::int64_t import_records(const std::filesystem::path& db,
                                           const std::vector<std::filesystem::path>& exported_files);
LOOPWRIGHT_API std::int64_t merge_records(const std::filesystem::path& db,
                                          const std::vector<std::filesystem::path>& other_databases);

}  // namespace loopwright
