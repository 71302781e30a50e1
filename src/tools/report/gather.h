#pragma once

#include <filesystem>

#include "loopwright/session.h"
#include "records/store.h"
#include "report/findings.h"

namespace lw::report {

/// Compiles and times the model, measures the machine, and reads the records of the model's tasks.
Findings gather(const std::filesystem::path& model, const loopwright::Options& options,
                const RecordStore& store);

}  // namespace lw::report
