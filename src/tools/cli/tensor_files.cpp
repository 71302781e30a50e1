#include "tensor_files.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "arguments.h"
#include "npy.h"
#include "npz.h"

namespace lw::cli {
namespace {

using loopwright::Error;
using loopwright::NamedArrays;
using loopwright::TensorInfo;

NamedArrays read_archive(const NpzArchive& archive, const std::optional<std::string>& name,
                         const std::vector<TensorInfo>& declared) {
  const std::vector<std::string>& held = archive.names();
  if (name && held.size() == 1) return {{*name, archive.read(held.front())}};
  std::vector<std::string> wanted(declared.size());
  std::ranges::transform(declared, wanted.begin(), &TensorInfo::name);
  if (name) wanted = name->empty() ? held : std::vector{*name};

  NamedArrays arrays;
  for (const std::string& input : wanted) {
    if (std::ranges::count(held, input) > 0) arrays.emplace(input, archive.read(input));
  }
  if (arrays.empty()) {
    throw Error(fmt::format("it has no array named '{}', only '{}'", fmt::join(wanted, "' or '"),
                            fmt::join(held, "', '")));
  }
  return arrays;
}

/// A clone made without Git LFS has a few lines of text in the place of each large file.
void refuse_lfs_pointer(std::istream& file) {
  // No array file starts with this letter, so nothing that they need is read.
  if (file.peek() != 'v') return;
  std::string first_line;
  if (std::getline(file, first_line, '.') && first_line == "version https://git-lfs")
    throw Error("it is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`");
}

NamedArrays read_file(const InputFile& input, const std::vector<TensorInfo>& declared) {
  try {
    std::ifstream file(input.path, std::ios::binary);
    if (!file) throw Error(std::strerror(errno));
    refuse_lfs_pointer(file);
    if (NpzArchive::starts(file)) return read_archive(NpzArchive(file), input.name, declared);
    if (file.bad()) throw Error(std::strerror(errno));
    if (input.name) return {{*input.name, read_npy(file)}};
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", input.path.string(), error.what()));
  }
  throw UsageError(
      fmt::format("--input: {} is not a .npz file, so it needs a name and '='", input.path.string()));
}

}  // namespace

InputFile input_file(const std::string& given, const std::vector<TensorInfo>& declared) {
  std::optional<std::size_t> equals;
  for (const TensorInfo& input : declared) {
    if (given.starts_with(input.name + '=')) equals = std::max(equals.value_or(0), input.name.size());
  }
  std::error_code ignored;
  if (!equals && given.find('=') != std::string::npos && !std::filesystem::exists(given, ignored))
    equals = given.find('=');
  if (!equals) return {.path = given};
  return {given.substr(0, *equals), given.substr(*equals + 1)};
}

NamedArrays read_inputs(const std::vector<std::string>& options, const std::vector<TensorInfo>& declared) {
  NamedArrays inputs;
  for (const std::string& option : options) {
    for (const auto& [name, array] : read_file(input_file(option, declared), declared)) {
      if (!inputs.emplace(name, array).second)
        throw UsageError(fmt::format("--input: '{}' is given twice", name));
    }
  }
  return inputs;
}

std::vector<NamedArrays> read_samples(const std::filesystem::path& folder) {
  std::error_code error;
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string extension = CLI::ignore_case(entry.path().extension());
    // A copy from macOS has a hidden file of the same extension beside each.
    if ((extension == ".npz" || extension == ".npy") && !entry.path().filename().string().starts_with('.'))
      files.insert(entry.path());
  }
  if (error)
    throw Error(fmt::format("cannot read the folder of samples {}: {}", folder.string(), error.message()));
  if (files.empty())
    throw Error(fmt::format("the folder of samples {} has no .npz or .npy file", folder.string()));
  std::vector<NamedArrays> samples;
  samples.reserve(files.size());
  for (const std::filesystem::path& file : files) samples.push_back(read_file({"", file}, {}));
  return samples;
}

std::string output_file_name(std::string_view name, std::size_t position) {
  constexpr std::size_t kLongestStem = 200;  // file systems allow 255 bytes
  std::string stem;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    // A leading '.' would hide the file, and a leading '-' would read as an option.
    const bool plain = std::isalnum(byte) != 0 || c == '_' || (!stem.empty() && (c == '.' || c == '-'));
    stem += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  // No other stem holds a '~'.
  if (stem.empty() || stem.size() > kLongestStem)
    stem = fmt::format("{:.{}}~{}", stem, kLongestStem, position);
  return stem + ".npy";
}

}  // namespace lw::cli
