#include "tools/autotune/costs/cost_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>

#include "support/base/error.h"

namespace loopwright::autotune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBytes = 4096;

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return words;
}

double parse_number(std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || !std::isfinite(number)) {
    lw::fail("has {:?} where a finite number should be", word.substr(0, 40));
  }
  return number;
}

/// Throws Error with the rest of a sentence about the file.
Cost parse_cost(std::string_view text) {
  if (text.size() > kMaxBytes) lw::fail("is longer than {} bytes; it should hold only the cost", kMaxBytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) lw::fail("is UTF-16; write it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Cost cost;
  for (const std::string_view word : split(text, " \t\r\n;")) {
    const std::vector<std::string_view> numbers = split(word, ",");
    // 1,5 and 1,234.5 may each be one number.
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      cost.push_back(parse_number(numbers[i]));
      if (i + 1 < numbers.size() && numbers[i].find('.') == std::string_view::npos) {
        lw::fail(
            "has {:?}, which could be one number or several; write 1234.5 for one, and put spaces between "
            "several",
            word.substr(0, 40));
      }
    }
  }
  if (cost.empty()) lw::fail("holds no number");
  return cost;
}

/// Enough to tell that a file is too long.
std::optional<std::string> start_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) return std::nullopt;
  std::string text(kMaxBytes + 1, '\0');
  in.read(text.data(), std::ssize(text));
  text.resize(in.gcount());
  return text;
}

bool is_blank_or_cost(const fs::path& file) {
  const std::optional<std::string> text = start_of(file);
  const bool blank = text && text->size() <= kMaxBytes && split(*text, " \t\r\n").empty();
  return blank || read_cost_file(file).valid();
}

}  // namespace

void check_cost_file(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(file, error);
  if (status.type() == fs::file_type::not_found) return;
  if (!error && !fs::is_regular_file(status)) {
    lw::fail("the cost file {} must be a plain file, since it is removed before each evaluation",
             file.string());
  }
  if (!error && !is_blank_or_cost(file)) {
    lw::fail("the cost file {} holds something other than a cost, and would be removed; name another file",
             file.string());
  }
}

void discard_faulty_cost_file(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_regular_file(fs::symlink_status(file, ignored)) && !is_blank_or_cost(file))
    fs::remove(file, ignored);
}

void remove_cost_file(const fs::path& file) {
  check_cost_file(file);
  std::error_code error;
  fs::remove(file, error);
  if (error) lw::fail("cannot remove the old cost file {}: {}", file.string(), error.message());
}

Outcome read_cost_file(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) {
    return {Failure::Run, fmt::format("the cost file {} was not written", file.string())};
  }
  const std::optional<std::string> text = start_of(file);
  if (!text) return {Failure::Run, fmt::format("the cost file {} cannot be read", file.string())};
  try {
    return parse_cost(*text);
  } catch (const lw::Error& error) {
    return {Failure::Run, fmt::format("the cost file {} {}", file.string(), error.what())};
  }
}

}  // namespace loopwright::autotune
