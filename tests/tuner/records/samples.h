#pragma once

#include <string>
#include <vector>

#include "support/base/stable_hash.h"
#include "tuner/records/store.h"

namespace lw {

/// A record whose texts would break a query or a line that did not quote them.
inline records::Record sample_record(int number,
                                     records::Record::Status status = records::Record::Status::Measured,
                                     double gain = 0.5) {
  return {.computation = "# 'a\"; DROP TABLE records; --\ninput A: f32[4]\noutput B[i < 4] = A[i]\n",
          .family = "family",
          .variant = number % 2 == 0 ? "" : "# \xc3\xa9\ninput A: f32[4]\noutput B[j < 4] = A[j]\n",
          .schedule = "split i by " + std::to_string(number) + " into a, b\nvectorize b\n",
          .holes = {number, -1},
          .target = "avx2/chip",
          .threads = 2,
          .compiler = std::string(records::compiler_version()),
          .baseline = "default",
          .status = status,
          .failure = status == records::Record::Status::Failed ? "crashed" : "",
          .seconds = 1e-3 / 3,
          .incumbent_seconds = 1e-4 / 7,
          .gain = gain,
          .measured_at = 1'700'000'000'000'000 + number};
}

inline records::RecordKey sample_key() { return {stable_hash(sample_record(0).computation), "avx2/chip", 2}; }

inline std::int64_t add_records(const std::filesystem::path& db,
                                const std::vector<records::Record>& records) {
  return records::RecordStore(db, records::RecordStore::Access::Write).add(records);
}

inline std::vector<records::Record> records_in(const std::filesystem::path& db) {
  std::vector<records::Record> records;
  records::RecordStore(db, records::RecordStore::Access::Read).for_each([&](const records::Record& record) {
    records.push_back(record);
  });
  return records;
}

}  // namespace lw
