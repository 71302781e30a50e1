#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "loopwright/autotune/kernel.h"
#include "tools/autotune/problem/field.h"

namespace loopwright::autotune {

/// The type of an argument's elements. A float4 is four lanes of float.
struct ElementType {
  std::size_t bytes;
  bool is_real;
  /// Throws Error if the type cannot hold the value.
  void (*store)(const Value& value, std::byte* place);
  long double (*load)(const std::byte* place);
  std::size_t lanes = 1;
};

ElementType read_element_type(const Field& type);

/// What an entry of Arguments or ReferenceArguments is to fill.
struct Layout {
  ElementType type;
  /// Of lanes.
  std::size_t count;
  /// For Random, unless the entry has its own.
  std::int64_t seed;
};

std::vector<std::byte> read_contents(const Field& entry, const Layout& layout,
                                     const std::filesystem::path& folder);

/// From an entry of ReferenceArguments, for the argument at `position`.
ResultCheck read_check(const Field& reference, std::size_t position, const Layout& layout,
                       const std::filesystem::path& folder);

}  // namespace loopwright::autotune
