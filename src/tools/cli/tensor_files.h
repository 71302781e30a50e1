#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/session.h"

namespace lw::cli {

/// What one `--input` gives.
struct InputFile {
  /// Nothing for a .npz file whose arrays have the inputs' names.
  std::optional<std::string> name;
  std::filesystem::path path;
};

/// `given` is NAME=FILE or FILE. Names and paths may both hold a '='.
InputFile input_file(const std::string& given, const std::vector<loopwright::TensorInfo>& declared);

/// Reads the files that the `--input` options give.
loopwright::NamedArrays read_inputs(const std::vector<std::string>& options,
                                    const std::vector<loopwright::TensorInfo>& declared);

/// One for each .npz or .npy file in a folder, in the order of their names. The array of a .npy file has no
/// name.
std::vector<loopwright::NamedArrays> read_samples(const std::filesystem::path& folder);

/// The file for the model's output at `position`: a plain name with no folder in it, which no output of
/// another name gets.
std::string output_file_name(std::string_view name, std::size_t position);

}  // namespace lw::cli
