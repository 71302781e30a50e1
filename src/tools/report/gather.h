#pragma once

#include <filesystem>

#include "loopwright/session.h"
#include "tools/report/findings.h"
#include "tuner/records/store.h"

namespace lw::report {

/// Compiles and times the model, measures the machine, and reads the records of the model's tasks.
Findings gather(const std::filesystem::path& model, const loopwright::Options& options,
                const records::RecordStore& store);

}  // namespace lw::report
