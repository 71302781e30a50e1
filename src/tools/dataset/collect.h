#pragma once

#include "loopwright/dataset.h"
#include "tools/dataset/dataset.h"

namespace lw::dataset {

/// `measurer` runs code for `target`.
loopwright::dataset::Collected collect_with(measure::Measurer& measurer, const Target& target,
                                            const std::filesystem::path& folder,
                                            const loopwright::dataset::CollectOptions& options);

}  // namespace lw::dataset
