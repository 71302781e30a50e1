#include "npy.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <span>

#include "loopwright/error.h"
#include "npy_header.h"

namespace lw::cli {
namespace {

using loopwright::Array;
using loopwright::Error;
using loopwright::Shape;
using std::size_t;

constexpr std::string_view kMagic = "\x93NUMPY";

/// Grows with what the file really holds, so that a header cannot ask for absurd memory.
std::string read_at_most(std::istream& file, size_t count) {
  constexpr size_t kChunk = size_t{1} << 20;
  std::string bytes;
  while (bytes.size() < count && file) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(kChunk, count - start));
    file.read(&bytes[start], static_cast<std::streamsize>(bytes.size() - start));
    if (file.bad()) throw Error(std::strerror(errno));
    bytes.resize(start + static_cast<size_t>(file.gcount()));
  }
  return bytes;
}

std::string read_exactly(std::istream& file, size_t count) {
  std::string bytes = read_at_most(file, count);
  if (bytes.size() < count) throw Error("it is truncated");
  return bytes;
}

size_t read_little_endian(std::istream& file, size_t width) {
  const std::string bytes = read_exactly(file, width);
  size_t value = 0;
  for (size_t i = 0; i < width; ++i) value |= size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

NpyHeader read_header(std::istream& file) {
  if (read_at_most(file, kMagic.size()) != kMagic) throw Error("it is not a .npy file");
  const size_t major = read_little_endian(file, 1);
  const size_t minor = read_little_endian(file, 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw Error(fmt::format("version {}.{} of the .npy format is not supported", major, minor));
  }
  return parse_npy_header(read_exactly(file, read_little_endian(file, major == 1 ? 2 : 4)));
}

size_t data_bytes(const NpyHeader& header) {
  size_t bytes = header.element_bytes;
  for (const std::int64_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) throw Error("its shape is too large");
  }
  return bytes;
}

/// Where the element at the row-major `position` lies when the first axis varies fastest.
size_t column_major(size_t position, const Shape& shape) {
  size_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto extent = static_cast<size_t>(shape[axis]);
    result = (result * extent) + (position % extent);
    position /= extent;
  }
  return result;
}

Array decode(const NpyHeader& header, std::string_view data) {
  Array array(header.type, header.shape);
  const size_t width = header.element_bytes;
  for (size_t position = 0; position < data.size() / width; ++position) {
    const size_t source = header.fortran_order ? column_major(position, header.shape) : position;
    const std::span element(array.data<char>() + (position * width), width);
    data.copy(element.data(), width, source * width);
    if (header.swapped) std::ranges::reverse(element);
    if (header.type == loopwright::DType::Bool && element[0] != 0) element[0] = 1;
  }
  return array;
}

/// Everything before the elements, which start on a multiple of 64 bytes.
std::string preamble_of(const Array& array) {
  std::string header = npy_header_of(array);
  const bool first_version = header.size() + 64 <= std::numeric_limits<std::uint16_t>::max();
  const size_t length_bytes = first_version ? 2 : 4;
  std::string preamble(kMagic);
  preamble += {first_version ? '\1' : '\2', '\0'};
  header.append(63 - ((preamble.size() + length_bytes + header.size()) % 64), ' ');
  header += '\n';
  for (size_t i = 0; i < length_bytes; ++i) preamble += static_cast<char>(header.size() >> (8 * i));
  return preamble + header;
}

}  // namespace

Array read_npy(std::istream& file) {
  const NpyHeader header = read_header(file);
  return decode(header, read_exactly(file, data_bytes(header)));
}

void write_npy(const std::filesystem::path& path, const Array& array) {
  const std::filesystem::path draft = path.parent_path() / fmt::format(".loopwright-{}.tmp", getpid());
  std::ofstream file(draft, std::ios::binary);
  file << preamble_of(array);
  file.write(array.data<char>(), static_cast<std::streamsize>(array.bytes()));
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    std::remove(draft.c_str());
    throw Error(fmt::format("cannot write {}: {}", path.string(), cause));
  }
}

}  // namespace lw::cli
