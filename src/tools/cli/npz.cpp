#include "npz.h"

#include <fmt/core.h>
#include <zip.h>

#include <array>
#include <iterator>
#include <sstream>

#include "loopwright/error.h"
#include "npy.h"

namespace lw::cli {
namespace {

using loopwright::Error;

constexpr std::string_view kMemberEnding = ".npy";

/// `bytes` must outlive the archive.
zip_t* open_archive(const std::string& bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  throw Error(fmt::format("it is neither a .npy file nor a whole .npz file ({})", cause));
}

/// Reads to the very end, where libzip compares the checksum.
std::string unpack(zip_t* archive, const std::string& name) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen(archive, name.c_str(), 0),
                                                                 zip_fclose);
  if (!member) throw Error(zip_strerror(archive));
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (const zip_int64_t count = zip_fread(member.get(), block.data(), block.size())) {
    if (count < 0) throw Error(zip_file_strerror(member.get()));
    bytes.append(block.data(), count);
  }
  return bytes;
}

}  // namespace

// A zip file starts with "PK", and a .npy file with the byte 0x93.
bool NpzArchive::starts(std::istream& file) { return file.peek() == 'P'; }

NpzArchive::NpzArchive(std::istream& file)
    : bytes_(std::istreambuf_iterator<char>(file), {}), archive_(open_archive(bytes_), zip_discard) {
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* text = zip_get_name(archive_.get(), index, 0);
    const std::string_view name = text != nullptr ? text : "";
    if (name.ends_with(kMemberEnding))
      names_.emplace_back(name.substr(0, name.size() - kMemberEnding.size()));
  }
  if (names_.empty()) throw Error("it is a zip archive with no .npy arrays in it");
}

loopwright::Array NpzArchive::read(const std::string& name) const {
  try {
    std::istringstream member(unpack(archive_.get(), name + std::string(kMemberEnding)));
    return read_npy(member);
  } catch (const Error& error) {
    throw Error(fmt::format("its array '{}': {}", name, error.what()));
  }
}

}  // namespace lw::cli
