#include "tuner/records/store.h"

#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <sstream>

#include "support/base/error.h"
#include "support/base/stable_hash.h"
#include "tuner/records/connection.h"
#include "tuner/records/schema.h"
#include "tuner/records/withdrawal.h"

namespace lw::records {
namespace {

constexpr std::string_view kUnderKey = "WHERE task = ?1 AND target = ?2 AND threads = ?3";

/// Two records are one and the same if this is equal, whichever databases they have been through.
/// It covers every field but `failure`, whose bytes an export may change.
std::string digest_of(const Record& record) {
  std::string fields;
  for (const std::string& text :
       {record.computation, record.family, record.variant, record.schedule, record.target, record.compiler}) {
    fields += fmt::format("{}:{}", text.size(), text);
  }
  for (const double number : {record.seconds, record.incumbent_seconds, record.gain}) {
    // SQLite drops the sign of a zero.
    fields += fmt::format(" {:x}", std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number));
  }
  // A record has the same digest in both formats, or merging an old copy of a database would double it.
  const Record::Status status = is_withdrawal(record) ? Record::Status::Failed : record.status;
  if (!record.baseline.empty()) fields += " over " + record.baseline;
  return stable_hash(fmt::format("{} [{}] {} {} {}", fields, fmt::join(record.holes, " "), record.threads,
                                 name_of(status), record.measured_at));
}

/// Returns the text's key.
std::string add_computation(Connection& connection, const std::string& text) {
  std::string key = stable_hash(text);
  connection.query("INSERT INTO computations VALUES (?, ?) ON CONFLICT DO NOTHING", {key, text});
  return key;
}

/// Returns whether the record is new.
bool add_record(Connection& connection, const Record& record) {
  const std::string task = add_computation(connection, record.computation);
  const std::string variant = record.variant.empty() ? task : add_computation(connection, record.variant);
  bool added = false;
  connection.query(
      "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO "
      "NOTHING "
      "RETURNING id",
      {digest_of(record), task, record.family, variant, record.schedule,
       fmt::format("{}", fmt::join(record.holes, " ")), record.target, record.threads, record.compiler,
       name_of(record.status), record.failure, record.seconds, record.incumbent_seconds, record.gain,
       record.measured_at, record.baseline},
      [&](const ResultRow&) { added = true; });
  return added;
}

std::vector<std::int64_t> holes_in(const std::string& text) {
  std::vector<std::int64_t> holes;
  std::istringstream stream(text);
  for (std::int64_t value = 0; stream >> value;) holes.push_back(value);
  return holes;
}

void select_records(Connection& connection, std::string_view clauses,
                    std::initializer_list<Connection::Value> values,
                    const std::function<void(std::int64_t id, Record)>& on_record) {
  const std::string sql = fmt::format(
      "SELECT id, (SELECT text FROM computations WHERE key = task), family, "
      "(SELECT text FROM computations WHERE key = variant AND variant != task), schedule, holes, target, "
      "threads, "
      "compiler, status, failure, seconds, incumbent_seconds, gain, measured_at, digest, baseline FROM "
      "records {}",
      clauses);
  connection.query(sql, values, [&](const ResultRow& row) {
    Record record{.computation = row.text(1),
                  .family = row.text(2),
                  .variant = row.text(3),
                  .schedule = row.text(4),
                  .holes = holes_in(row.text(5)),
                  .target = row.text(6),
                  .threads = static_cast<int>(row.integer(7)),
                  .compiler = row.text(8),
                  .baseline = row.text(16),
                  .status = status_named(row.text(9)).value_or(Record::Status::Failed),
                  .failure = row.text(10),
                  .seconds = row.real(11),
                  .incumbent_seconds = row.real(12),
                  .gain = row.real(13),
                  .measured_at = row.integer(14)};
    // SQLite notices damage to its own structures only.
    if (digest_of(record) != row.text(15)) {
      connection.refuse_damaged(fmt::format("record {} does not match its digest", row.integer(0)));
    }
    on_record(row.integer(0), std::move(record));
  });
}

}  // namespace

RecordStore::RecordStore(const std::filesystem::path& path, Access access)
    : path_(path.empty() ? default_database_path() : path) {
  if (access == Access::Consult && path.empty() && eaccess(path_.c_str(), R_OK) != 0) return;
  connection_ = access == Access::Write ? open_for_writing(path_) : open_for_reading(path_);
}

RecordStore::RecordStore(RecordStore&&) noexcept = default;
RecordStore& RecordStore::operator=(RecordStore&&) noexcept = default;
RecordStore::~RecordStore() = default;

void RecordStore::check() const {
  if (connection_) check_integrity(*connection_);
}

std::int64_t RecordStore::add(std::span<const Record> records, std::span<const NetworkRecord> networks) {
  invariant(connection_ != nullptr, "records are added only to a store that was opened for writing");
  std::int64_t added = 0;
  connection_->transaction([&] {
    for (const Record& record : records) added += add_record(*connection_, record) ? 1 : 0;
    for (const NetworkRecord& network : networks) {
      const std::string text = to_text(network);
      connection_->query("INSERT INTO networks VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING digest",
                         {stable_hash(text), network.model, text}, [&](const ResultRow&) { ++added; });
    }
  });
  return added;
}

std::vector<NetworkRecord> RecordStore::networks(const std::optional<std::string>& model) const {
  std::vector<NetworkRecord> found;
  // An older database gets this table only when it is next written to.
  if (!connection_ ||
      connection_->query_integer("SELECT count(*) FROM sqlite_schema WHERE name = 'networks'") == 0)
    return found;
  connection_->query("SELECT digest, record FROM networks WHERE ?1 IN (model, '') ORDER BY rowid",
                     {model.value_or("")}, [&](const ResultRow& row) {
                       if (stable_hash(row.text(1)) != row.text(0))
                         connection_->refuse_damaged("the record of a network does not match its digest");
                       found.push_back(read_network_record(row.text(1)));
                     });
  return found;
}

std::optional<Record> RecordStore::best(const RecordKey& key, const std::string& baseline) const {
  std::optional<Record> best;
  if (!connection_) return best;
  const std::string clauses = fmt::format(
      "{0} AND baseline = ?4 AND status = 'accepted' AND (variant, schedule) NOT IN "
      "(SELECT variant, schedule FROM records {0} AND baseline = ?4 AND status = 'withdrawn') "
      "ORDER BY gain DESC, id DESC LIMIT 1",
      kUnderKey);
  select_records(*connection_, clauses, {key.task, key.target, key.threads, baseline},
                 [&](std::int64_t, Record record) { best = std::move(record); });
  return best;
}

std::string RecordStore::latest_baseline(const RecordKey& key) const {
  std::string baseline;
  if (!connection_) return baseline;
  connection_->query(
      fmt::format("SELECT baseline FROM records {} ORDER BY measured_at DESC LIMIT 1", kUnderKey),
      {key.task, key.target, key.threads}, [&](const ResultRow& row) { baseline = row.text(0); });
  return baseline;
}

bool RecordStore::has(const RecordKey& key) const {
  bool found = false;
  if (!connection_) return found;
  connection_->query(fmt::format("SELECT 1 FROM records {} LIMIT 1", kUnderKey),
                     {key.task, key.target, key.threads}, [&](const ResultRow&) { found = true; });
  return found;
}

std::vector<RecordStore::TunedTask> RecordStore::tuned_tasks(const std::string& target, int threads) const {
  std::vector<TunedTask> tasks;
  if (!connection_) return tasks;
  connection_->query(
      "SELECT family, text FROM computations JOIN records ON task = key "
      "WHERE target = ? AND threads = ? AND status = 'accepted' GROUP BY key",
      {target, threads}, [&](const ResultRow& row) { tasks.push_back({row.text(0), row.text(1)}); });
  return tasks;
}

std::vector<Record> RecordStore::since(const RecordKey& key, std::int64_t& cursor) const {
  std::vector<Record> records;
  if (!connection_) return records;
  select_records(*connection_, fmt::format("{} AND id > ?4 ORDER BY id", kUnderKey),
                 {key.task, key.target, key.threads, cursor}, [&](std::int64_t id, Record record) {
                   cursor = id;
                   records.push_back(std::move(record));
                 });
  return records;
}

std::int64_t RecordStore::end() const {
  return connection_ ? connection_->query_integer("SELECT coalesce(max(id), 0) FROM records") : 0;
}

void RecordStore::for_each(const std::function<void(const Record&)>& visitor) const {
  if (!connection_) return;
  select_records(*connection_, "ORDER BY id", {},
                 [&](std::int64_t, const Record& record) { visitor(record); });
}

std::vector<RecordStore::Tally> RecordStore::tallies() const {
  std::vector<Tally> tallies;
  if (!connection_) return tallies;
  connection_->query(
      "SELECT task, target, threads, count(*), sum(status = 'failed') FROM records "
      "GROUP BY task, target, threads ORDER BY min(id)",
      {}, [&](const ResultRow& row) {
        tallies.push_back({.key = {row.text(0), row.text(1), static_cast<int>(row.integer(2))},
                           .records = row.integer(3),
                           .failed = row.integer(4)});
      });
  return tallies;
}

}  // namespace lw::records
