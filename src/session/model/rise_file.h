#pragma once

#include "session/model/model.h"

namespace lw::model {

/// A RISE program as the kernel that its guides and its goal lead to. Its plain plan is the program as it is
/// written, so that `verify` checks the rewrites too.
std::unique_ptr<Model> open_rise_file(const std::filesystem::path& file, const Options& options);

}  // namespace lw::model
