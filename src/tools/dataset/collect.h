#pragma once

#include "dataset/dataset.h"
#include "loopwright/dataset.h"

namespace lw::dataset {

/// `measurer` runs code for `target`.
loopwright::dataset::Collected collect_with(Measurer& measurer, const Target& target,
                                            const std::filesystem::path& folder,
                                            const loopwright::dataset::CollectOptions& options);

}  // namespace lw::dataset
