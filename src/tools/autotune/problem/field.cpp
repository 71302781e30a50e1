#include "tools/autotune/problem/field.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/base/files.h"
#include "support/space/expression/excerpt.h"

namespace loopwright::autotune {

using Json = nlohmann::json;

namespace {

/// The library's message starts with a code of its own, and may end with raw bytes of the file.
std::string_view cause_of(const Json::exception& error) {
  std::string_view cause = error.what();
  cause.remove_prefix(cause.find("] ") + 2);
  return cause.substr(0, cause.find("; last read"));
}

}  // namespace

struct Field::Document {
  std::string file;
  Json root;
};

std::string folded(std::string_view word) {
  std::string result;
  for (const unsigned char c : word) {
    if (std::isalnum(c) != 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

Field Field::read(const std::filesystem::path& file, std::size_t most_mebibytes) {
  const std::string text = lw::read_file(file, most_mebibytes);
  if (text.empty()) lw::fail("{} is empty", file.string());
  if (text.find('\0') != std::string::npos) {
    lw::fail("{} is not UTF-8 text; if it is UTF-16, save it as UTF-8", file.string());
  }
  Field field;
  try {
    field.document_ = std::make_shared<Document>(file, Json::parse(text, nullptr, true, /*comments*/ true));
  } catch (const Json::parse_error& error) {
    lw::fail("{} is not valid JSON: {:.200}\n{}", file.string(), cause_of(error),
             lw::space::excerpt_at(text, error.byte - 1));
  } catch (const Json::exception& error) {
    lw::fail("{} is not valid JSON: {:.200}", file.string(), cause_of(error));
  }
  field.json_ = &field.document_->root;
  return field;
}

Field::operator bool() const { return json_ != nullptr && !json_->is_null(); }
bool Field::is_list() const { return *this && json_->is_array(); }
bool Field::is_object() const { return *this && json_->is_object(); }
bool Field::is_number() const { return *this && json_->is_number(); }

Field Field::operator[](std::string_view key) const {
  const std::string step = fmt::format("{}{}", path_.empty() ? "" : ".", key);
  if (!*this) return child(nullptr, step);
  if (!is_object()) fail_expected("an object");
  if (const auto found = json_->find(key); found != json_->end()) return child(&*found, step);
  const std::string wanted = folded(key);
  for (auto member = json_->begin(); member != json_->end(); ++member) {
    if (folded(member.key()) == wanted) return child(&*member, step);
  }
  return child(nullptr, step);
}

std::vector<std::string> Field::keys() const {
  if (!is_object()) fail_expected("an object");
  std::vector<std::string> keys;
  for (auto member = json_->begin(); member != json_->end(); ++member) keys.push_back(member.key());
  return keys;
}

std::vector<Field> Field::items() const {
  if (!*this) return {};
  if (!is_list()) return {*this};
  std::vector<Field> items;
  for (const Json& item : *json_) items.push_back(child(&item, fmt::format("[{}]", items.size())));
  return items;
}

Value Field::value() const {
  if (!*this || json_->is_structured()) fail_expected("a number, a bool or a string");
  if (json_->is_string()) return json_->get<std::string>();
  if (json_->is_boolean()) return json_->get<bool>();
  if (json_->is_number_float()) return json_->get<double>();
  const auto integer = json_->get<std::int64_t>();
  if (json_->is_number_unsigned() && integer < 0) fail("the integer does not fit in 64 bits with a sign");
  return integer;
}

std::string Field::text() const {
  if (!*this || !json_->is_string()) fail_expected("a string");
  return json_->get<std::string>();
}

double Field::number() const {
  if (is_number()) return json_->get<double>();
  const std::string digits = *this && json_->is_string() ? text() : "";
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || *end != '\0' || !std::isfinite(number)) fail_expected("a number");
  return number;
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  const double real = number();
  if (real != std::floor(real) || real < static_cast<double>(least) || real > static_cast<double>(most)) {
    fail("expected a whole number from {} to {} but found {}", least, most, real);
  }
  return static_cast<std::int64_t>(real);
}

std::string_view Field::choice(std::initializer_list<std::string_view> words) const {
  if (!*this) fail_expected(fmt::format("one of {}", fmt::join(words, ", ")));
  const std::string written = text();
  for (const std::string_view word : words) {
    if (folded(word) == folded(written)) return word;
  }
  fail("'{:.60}' is not supported; use one of {}", written, fmt::join(words, ", "));
}

Field Field::child(const Json* json, std::string_view step) const {
  Field field = *this;
  field.json_ = json;
  field.path_ += step;
  return field;
}

std::string Field::place() const { return path_.empty() ? document_->file : document_->file + ": " + path_; }

void Field::fail_expected(std::string_view what) const {
  if (json_ == nullptr) lw::fail("{} is missing; it should be {}", place(), what);
  if (json_->is_structured()) fail("expected {} but found {}", what, is_list() ? "a list" : "an object");
  fail("expected {} but found {:.60}", what, json_->dump());
}

}  // namespace loopwright::autotune
