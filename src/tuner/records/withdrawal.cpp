#include "tuner/records/withdrawal.h"

#include <chrono>
#include <set>
#include <tuple>

namespace lw::records {

Record withdrawal_of(Record accepted) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  accepted.status = Record::Status::Withdrawn;
  accepted.seconds = accepted.incumbent_seconds = accepted.gain = 0;
  accepted.measured_at = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  return accepted;
}

std::vector<Record> after_withdrawals(std::vector<Record> records) {
  std::set<std::tuple<std::string, std::string, std::string>> withdrawn;
  for (const Record& record : records) {
    if (is_withdrawal(record)) withdrawn.emplace(record.baseline, record.variant, record.schedule);
  }
  std::erase_if(records, is_withdrawal);
  for (Record& record : records) {
    if (record.status == Record::Status::Accepted &&
        withdrawn.contains({record.baseline, record.variant, record.schedule})) {
      record.status = Record::Status::Measured;
    }
  }
  return records;
}

}  // namespace lw::records
