#include "autotune/costs/definitions.h"

#include <algorithm>

#include "base/error.h"

namespace loopwright::autotune {
namespace {

bool starts_identifier(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool continues_identifier(char c) { return starts_identifier(c) || (c >= '0' && c <= '9'); }

void check_definition(const std::string& name, const std::string& value, std::string_view role) {
  if (name.empty() || !starts_identifier(name[0]) || !std::ranges::all_of(name, continues_identifier)) {
    lw::fail("the parameter '{}' cannot be {}: use only letters, digits and _, and no digit first", name,
             role);
  }
  if (value.find('\0') != std::string::npos) {
    lw::fail("the parameter {} cannot be {}: its value has a NUL character", name, role);
  }
}

/// To a C preprocessor, True is as false as False.
std::string text_for_c(const Value& value) {
  if (const bool* flag = std::get_if<bool>(&value.variant())) return *flag ? "1" : "0";
  return value.text();
}

std::string macro_body(const Value& value) {
  std::string body = text_for_c(value);
  // A definition is one line.
  std::ranges::replace_if(body, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return body;
}

}  // namespace

std::vector<std::string> environment_variables(const Configuration& configuration) {
  const std::vector<Value> values = configuration.values();
  std::vector<std::string> variables;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = configuration.parameters()[i].name;
    const std::string value = text_for_c(values[i]);
    check_definition(name, value, "an environment variable");
    variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

std::string with_macros(const Configuration& configuration, std::string_view source) {
  const std::vector<Value> values = configuration.values();
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = configuration.parameters()[i].name;
    const std::string body = macro_body(values[i]);
    check_definition(name, body, "a macro");
    // The comment keeps a backslash or an open comment at the value's end from taking in the next line.
    text += fmt::format("#define {} {} /**/\n", name, body);
  }
  // Compilers skip a byte order mark only at the very start.
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  return fmt::format("{}#line 1 \"kernel\"\n{}", text, source);
}

}  // namespace loopwright::autotune
