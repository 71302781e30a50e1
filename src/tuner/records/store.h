#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tuner/records/network_record.h"
#include "tuner/records/record.h"

namespace lw::records {

class Connection;

/// What trials are filed under: only those with equal keys compete.
struct RecordKey {
  /// The stable hash of `Record::computation`.
  std::string task;
  std::string target;
  int threads = 1;
};

/// The tuning database. Processes may share its file; one store is for one thread at a time.
/// A file that is damaged, foreign or of a newer format is refused with Error, and left as it is.
class RecordStore {
 public:
  enum class Access : std::uint8_t {
    /// Creates nothing: a missing file has no records. Damage shows only where a query meets it.
    Read,
    /// As Read, but the default database has no records either if it is out of this user's reach.
    Consult,
    /// Creates the file and its folders if need be, and checks the whole of it first.
    Write,
  };

  /// An empty path means the database in the user's cache folder.
  RecordStore(const std::filesystem::path& path, Access access);
  RecordStore(RecordStore&&) noexcept;
  RecordStore& operator=(RecordStore&&) noexcept;
  ~RecordStore();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Reads the whole file, and refuses it if any part is damaged.
  void check() const;

  /// Commits, all or none, the records that are not there yet, and returns how many those were.
  std::int64_t add(std::span<const Record> records, std::span<const NetworkRecord> networks = {});

  /// Those of the model with this fingerprint, or of all.
  [[nodiscard]] std::vector<NetworkRecord> networks(
      const std::optional<std::string>& model = std::nullopt) const;

  /// The accepted record with the highest gain over `baseline`, of those not withdrawn.
  [[nodiscard]] std::optional<Record> best(const RecordKey& key, const std::string& baseline) const;
  /// That of the last trial under a key.
  [[nodiscard]] std::string latest_baseline(const RecordKey& key) const;
  /// Whether there is any record under a key.
  [[nodiscard]] bool has(const RecordKey& key) const;

  struct TunedTask {
    std::string family;
    /// The text whose hash is the task's key.
    std::string computation;
  };
  /// The tasks that have an accepted record for a target and a number of threads.
  [[nodiscard]] std::vector<TunedTask> tuned_tasks(const std::string& target, int threads) const;

  /// The records under a key that were added after `cursor`, oldest first. Start it at 0; it is moved on.
  [[nodiscard]] std::vector<Record> since(const RecordKey& key, std::int64_t& cursor) const;
  /// The cursor from which `since` gives only the records that are yet to be added.
  [[nodiscard]] std::int64_t end() const;
  /// Oldest first.
  void for_each(const std::function<void(const Record&)>& visitor) const;

  struct Tally {
    RecordKey key;
    std::int64_t records = 0;
    std::int64_t failed = 0;
  };
  [[nodiscard]] std::vector<Tally> tallies() const;

 private:
  std::filesystem::path path_;
  /// Null if there is no database to read.
  std::unique_ptr<Connection> connection_;
};

}  // namespace lw::records
