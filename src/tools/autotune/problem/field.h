#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/autotune/value.h"
#include "support/base/error.h"

namespace loopwright::autotune {

/// Only the letters and digits, in lower case: what two spellings of one word share.
std::string folded(std::string_view word);

/// A place in a JSON file, which it keeps alive. Asking for what the place does not hold throws Error with
/// the file's name and the way there.
class Field {
 public:
  static Field read(const std::filesystem::path& file, std::size_t most_mebibytes);

  /// False if it is missing or null.
  explicit operator bool() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_number() const;

  /// A member of what is missing is missing. The key's own spelling comes before any that folds like it.
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Of a list. Anything else stands for a list of itself, and what is missing for an empty one.
  [[nodiscard]] std::vector<Field> items() const;

  [[nodiscard]] Value value() const;
  [[nodiscard]] std::string text() const;
  /// It may be in quotes.
  [[nodiscard]] double number() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  /// The one of `words` that the text folds like.
  [[nodiscard]] std::string_view choice(std::initializer_list<std::string_view> words) const;

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    lw::fail("{}: {}", place(), fmt::vformat(format, fmt::make_format_args(args...)));
  }

  /// Runs `action`, which knows nothing of the file, and places any Error from it here.
  template <typename Action>
  auto located(Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail("{}", error.what());
    }
  }

 private:
  struct Document;

  [[nodiscard]] Field child(const nlohmann::json* json, std::string_view step) const;
  [[nodiscard]] std::string place() const;
  [[noreturn]] void fail_expected(std::string_view what) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* json_ = nullptr;
  std::string path_;
};

}  // namespace loopwright::autotune
