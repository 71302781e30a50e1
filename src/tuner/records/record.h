#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::records {

/// One finished trial. It describes itself, so it keeps its meaning in any database.
struct Record {
  enum class Status : std::uint8_t {
    /// Passed the numeric check, and beat the incumbent in a paired measurement.
    Accepted,
    /// Ran, but did not beat the incumbent.
    Measured,
    Failed,
    /// No trial: it takes back the accepted records of the same schedule (withdrawal.h).
    Withdrawn,
  };

  /// The text of the task's first variant, with canonical names. Its hash is the task's key.
  /// A trial of a user's template has the user's names, and a last comment with the template's hash.
  std::string computation;
  /// A key that computations share if they differ only in shape.
  std::string family;
  /// The text of the variant that `schedule` is for; empty if that is `computation`.
  std::string variant;
  std::string schedule;
  /// The point of its sketch that gave `schedule`: a hint, from which a later search can go on.
  std::vector<std::int64_t> holes;

  std::string target;
  int threads = 1;
  /// The version that made the trial, for people to read.
  std::string compiler;
  /// The hash of the default schedule that `gain` is over. Only trials with the same one can be compared.
  /// Empty if it is not known.
  std::string baseline;

  Status status = Status::Failed;
  /// What went wrong in a failed trial.
  std::string failure;
  /// These three are 0 in a failed trial, and in a withdrawal.
  double seconds = 0;
  double incumbent_seconds = 0;
  /// The speed-up over the default schedule: the incumbent's gain times `incumbent_seconds / seconds`.
  double gain = 0;
  /// Microseconds since 1970.
  std::int64_t measured_at = 0;

  friend bool operator==(const Record&, const Record&) = default;
};

/// Format 1 of the database and of exports has a withdrawal as a failed trial, with this `failure`.
inline constexpr std::string_view kWithdrawalInFormat1 = "slower in the whole network";

std::string_view name_of(Record::Status status);
std::optional<Record::Status> status_named(std::string_view name);

/// What this build writes in `Record::compiler`.
std::string_view compiler_version();

}  // namespace lw::records
