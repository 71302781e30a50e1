#include "npy_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>

#include "loopwright/error.h"

namespace lw::cli {
namespace {

using loopwright::DType;
using loopwright::Error;

constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr char kForeignOrder = kNativeOrder == '<' ? '>' : '<';

struct TypeCode {
  DType type;
  /// NumPy's letter for the kind, and the size in bytes.
  std::string_view code;
};

// NumPy saves the types that it does not know as plain bytes.
constexpr std::array<TypeCode, 13> kTypeCodes{{{DType::Bool, "b1"},
                                               {DType::I8, "i1"},
                                               {DType::I16, "i2"},
                                               {DType::I32, "i4"},
                                               {DType::I64, "i8"},
                                               {DType::U8, "u1"},
                                               {DType::U16, "u2"},
                                               {DType::U32, "u4"},
                                               {DType::U64, "u8"},
                                               {DType::F16, "f2"},
                                               {DType::BF16, "V2"},
                                               {DType::F32, "f4"},
                                               {DType::F64, "f8"}}};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      if (missing.erase(key) == 0) damaged();
      expect(":");
      if (key == "descr") {
        type();
      } else if (key == "shape") {
        shape();
      } else {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
      }
      accept(",");
    }
    if (!missing.empty()) damaged();
    return header_;
  }

 private:
  [[noreturn]] static void damaged() { throw Error("its header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  std::string_view string() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const std::size_t length = rest_.find(single ? '\'' : '"');
    if (length == std::string_view::npos) damaged();
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  void type() {
    if (accept("[")) throw Error("structured arrays are not supported");
    const std::string_view description = string();
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    if (found == kTypeCodes.end()) {
      throw Error(
          fmt::format("its element type '{}' is not supported: use bool, an integer of 8 to 64 bits, or a "
                      "float of 16 to 64",
                      description));
    }
    header_.type = found->type;
    header_.element_bytes = static_cast<std::size_t>(code[1] - '0');
    header_.swapped = description.starts_with(kForeignOrder);
  }

  void shape() {
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), extent);
      if (error != std::errc{} || extent < 0) damaged();
      rest_ = {end, rest_.end()};
      header_.shape.push_back(extent);
      accept(",");
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) { return HeaderParser(text).parse(); }

std::string npy_header_of(const loopwright::Array& array) {
  std::string extents;
  for (const std::int64_t extent : array.shape()) extents += fmt::format("{},", extent);
  const auto* known = std::ranges::find(kTypeCodes, array.type(), &TypeCode::type);
  const std::string_view code = known == kTypeCodes.end() ? "V1" : known->code;
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}", kNativeOrder, code,
                     extents);
}

}  // namespace lw::cli
