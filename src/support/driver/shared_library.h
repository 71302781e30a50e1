#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lw::driver {

/// A library loaded at run time. It is never unloaded, since drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Converts to a pointer to any function.
  struct Symbol {
    template <typename Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
    void* address;
  };

  static std::optional<SharedLibrary> try_load(const std::filesystem::path& file);
  /// Throws Error with `if_missing` and the loader's reason.
  static SharedLibrary load(const std::filesystem::path& file, std::string_view if_missing);

  /// Throws Error if there is no such function.
  Symbol operator[](const char* name) const;
  /// Null if there is no such function.
  [[nodiscard]] Symbol if_present(const char* name) const;
  /// Where the loader found it.
  [[nodiscard]] std::filesystem::path path() const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace lw::driver
