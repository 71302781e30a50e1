#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/session.h"

namespace lw::cli {

/// Reads the files that the NAME=FILE `assignments` give.
loopwright::NamedArrays read_inputs(const std::vector<std::string>& assignments,
                                    const std::vector<loopwright::TensorInfo>& declared);

/// The file for the model's output at `position`: a plain name with no folder in it, which no output of
/// another name gets.
std::string output_file_name(std::string_view name, std::size_t position);

}  // namespace lw::cli
