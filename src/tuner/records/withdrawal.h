#pragma once

#include <vector>

#include "tuner/records/record.h"

// Records are never changed or removed, so that databases merge in any order. An accepted one is taken back
// by a copy with the status Withdrawn, which cancels that schedule under its key and baseline.

namespace lw::records {

Record withdrawal_of(Record accepted);
inline bool is_withdrawal(const Record& record) { return record.status == Record::Status::Withdrawn; }

/// Takes records of one key. Drops the withdrawals, and makes the records that they cancel merely Measured.
std::vector<Record> after_withdrawals(std::vector<Record> records);

}  // namespace lw::records
