#pragma once

#include <fmt/format.h>

#include <compare>
#include <functional>
#include <string>
#include <string_view>

namespace lw::inline base {

/// An interned name: as cheap to copy and to test for equality as a pointer.
class Symbol {
 public:
  Symbol() = default;
  Symbol(std::string_view name);
  Symbol(const std::string& name) : Symbol(std::string_view(name)) {}
  Symbol(const char* name) : Symbol(std::string_view(name)) {}

  [[nodiscard]] const std::string& str() const;
  [[nodiscard]] bool empty() const { return name_ == nullptr; }
  /// `name.suffix`, the way that derived loops and buffers are named.
  [[nodiscard]] Symbol dot(std::string_view suffix) const;

  friend bool operator==(Symbol, Symbol) = default;
  /// Alphabetical, so that no result depends on the order in which names were first seen.
  friend std::strong_ordering operator<=>(Symbol a, Symbol b) {
    return a.name_ == b.name_ ? std::strong_ordering::equal : a.str() <=> b.str();
  }

 private:
  friend struct std::hash<Symbol>;
  const std::string* name_ = nullptr;
};

}  // namespace lw::inline base

template <>
struct std::hash<lw::Symbol> {
  std::size_t operator()(lw::Symbol symbol) const noexcept { return std::hash<const void*>()(symbol.name_); }
};

template <>
struct fmt::formatter<lw::Symbol> : fmt::formatter<fmt::string_view> {
  auto format(lw::Symbol symbol, format_context& context) const {
    return formatter<string_view>::format(symbol.str(), context);
  }
};
