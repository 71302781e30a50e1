#pragma once

#include <string_view>
#include <vector>

#include "records/record.h"

// Records are never changed or removed, so that databases merge in any order. An accepted one is taken back
// by a failed copy, which cancels that schedule under its key and baseline.

namespace lw {

/// The `failure` of such a copy. It is stored, so it can never change.
inline constexpr std::string_view kWithdrawal = "slower in the whole network";

Record withdrawal_of(Record accepted);
bool is_withdrawal(const Record& record);

/// Takes records of one key. Drops the withdrawals, and makes the records that they cancel merely Measured.
std::vector<Record> after_withdrawals(std::vector<Record> records);

}  // namespace lw
