#include "tools/autotune/problem/kernel_data.h"

#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <random>

#include "support/space/expression/formula.h"
#include "tools/autotune/problem/configuration_space.h"

namespace loopwright::autotune {
namespace {

using std::size_t;

template <typename T>
void store(const Value& value, std::byte* place) {
  const bool is_integer = std::holds_alternative<std::int64_t>(value.variant());
  const long double number = is_integer ? static_cast<long double>(value.integer()) : value.number();
  using Limits = std::numeric_limits<T>;
  if (!(number >= Limits::lowest() && number <= Limits::max()))
    lw::fail("the Type cannot hold {}", value.text());
  const auto element = static_cast<T>(number);
  std::memcpy(place, &element, sizeof element);
}

template <typename T>
long double load(const std::byte* place) {
  T element;
  std::memcpy(&element, place, sizeof element);
  return element;
}

template <typename T>
constexpr std::pair<std::string_view, ElementType> named(std::string_view name) {
  return {name, {sizeof(T), std::is_floating_point_v<T>, store<T>, load<T>}};
}

constexpr std::array kTypes{
    named<std::uint8_t>("bool"),    named<std::int8_t>("int8"),     named<std::uint8_t>("uint8"),
    named<std::int16_t>("int16"),   named<std::uint16_t>("uint16"), named<std::int32_t>("int32"),
    named<std::uint32_t>("uint32"), named<std::int64_t>("int64"),   named<std::uint64_t>("uint64"),
    named<std::int32_t>("int"),     named<std::uint32_t>("uint"),   named<float>("float"),
    named<double>("double")};

void read_raw(const Field& source, const std::filesystem::path& folder, std::span<std::byte> bytes) {
  const std::filesystem::path file = folder / source.text();
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) source.fail("cannot read {}: {}", file.string(), error.message());
  if (size != bytes.size())
    source.fail("{} has {} bytes, but the argument {}", file.string(), size, bytes.size());
  std::ifstream in(file, std::ios::binary);
  if (!in.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    source.fail("cannot read {}", file.string());
}

/// Gives the lanes in order.
std::function<Value(size_t)> read_filler(std::string_view fill, const Field& entry, const Layout& layout) {
  const Field amount = entry["FillValue"];
  if (fill == "Constant") {
    return [value = amount.is_number() ? amount.value() : Value(amount.number())](size_t) { return value; };
  }
  if (fill == "Random") {
    const double top = amount ? amount.number() : layout.type.is_real ? 1 : 2;
    const Field seed = entry["RandomSeed"];
    std::mt19937_64 random(seed ? seed.integer(0, std::int64_t{1} << 62) : layout.seed);
    return
        [top, random](size_t) mutable { return Value(static_cast<double>(random() >> 40U) * 0x1p-24 * top); };
  }
  const lw::space::Expression expression = read_expression(entry["DataSource"]);
  const std::array<std::string, 1> names{"i"};
  return [formula =
              entry["DataSource"].located([&] { return lw::space::Formula(expression, names); })](size_t i) {
    std::optional<Value> value = formula.value(std::array{Value(i)});
    if (!value) lw::fail("the DataSource divides by zero where i is {}", i);
    return *value;
  };
}

}  // namespace

ElementType read_element_type(const Field& type) {
  const std::string written = folded(type.text());
  for (auto [name, element] : kTypes) {
    for (const size_t lanes : {1, 2, 4, 8, 16}) {
      element.lanes = lanes;
      if (lanes == 1 ? written == name : element.is_real && written == fmt::format("{}{}", name, lanes))
        return element;
    }
  }
  type.fail("'{:.60}' is not supported; use bool, int8 to uint64, float, double, or a vector such as float4",
            type.text());
}

std::vector<std::byte> read_contents(const Field& entry, const Layout& layout,
                                     const std::filesystem::path& folder) {
  const std::string_view fill =
      entry["FillType"] ? entry["FillType"].choice({"Constant", "Random", "Generator", "BinaryRaw"})
                        : "Constant";
  std::vector<std::byte> bytes(layout.count * layout.type.bytes);
  if (fill == "BinaryRaw") {
    read_raw(entry["DataSource"], folder, bytes);
  } else if (entry["FillType"] || entry["FillValue"]) {
    const std::function<Value(size_t)> filler = read_filler(fill, entry, layout);
    entry.located([&] {
      for (size_t i = 0; i < layout.count; ++i) layout.type.store(filler(i), &bytes[i * layout.type.bytes]);
    });
  }
  return bytes;
}

ResultCheck read_check(const Field& reference, size_t position, const Layout& layout,
                       const std::filesystem::path& folder) {
  const Field chosen = reference["ValidationMethod"];
  const std::string_view method =
      chosen ? chosen.choice({"AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"})
             : "";
  const bool sums = method == "AbsoluteDifference";
  const bool is_relative = method == "SideBySideRelativeComparison";
  const double threshold =
      reference["ValidationThreshold"] ? reference["ValidationThreshold"].number() : 1e-4;
  if (threshold < 0) reference["ValidationThreshold"].fail("a threshold cannot be negative");
  const auto gold = std::make_shared<const std::vector<std::byte>>(read_contents(reference, layout, folder));

  return {position, [=, type = layout.type](std::span<const std::byte> found) -> std::string {
            lw::invariant(found.size() == gold->size(), "a buffer keeps its size");
            long double error = 0;
            for (size_t at = 0; at < found.size(); at += type.bytes) {
              const long double got = type.load(&found[at]);
              const long double wanted = type.load(&(*gold)[at]);
              if (got == wanted) continue;
              error = (sums ? error : 0) + (std::abs(got - wanted) / (is_relative ? std::abs(wanted) : 1));
              if (error <= threshold) continue;
              return fmt::format("element {} is {} instead of {}", at / type.bytes, static_cast<double>(got),
                                 static_cast<double>(wanted));
            }
            return {};
          }};
}

}  // namespace loopwright::autotune
