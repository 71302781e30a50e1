#include "tools/autotune/costs/definitions.h"

#include <algorithm>

#include "support/base/error.h"
#include "tools/autotune/costs/c_source.h"

namespace loopwright::autotune {
namespace {

/// Compilers skip one only at the very start.
std::string_view without_byte_order_mark(std::string_view source) {
  return source.starts_with("\xEF\xBB\xBF") ? source.substr(3) : source;
}

void check_definition(const std::string& name, const std::string& value, std::string_view role) {
  if (!is_identifier(name)) {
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

std::string redefinition_error(std::string_view name) {
  return fmt::format("redefinition of the parameter {};", name);
}

/// A compiler only warns of a redefinition, and then every configuration compiles to the same code. So each
/// `#define` of a parameter becomes an `#error`, and the preprocessor decides whether that line counts.
std::string with_redefinitions_refused(const Configuration& configuration, std::string_view source) {
  std::string text(source);
  for (const Parameter& parameter : configuration.parameters())
    text =
        replace_directive(text, {"define", parameter.name}, "#error " + redefinition_error(parameter.name));
  return text;
}

/// Catches a redefinition in an included file, of the values that the preprocessor can compare.
std::string final_checks(const Configuration& configuration) {
  const std::vector<Value> values = configuration.values();
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& value = values[i].variant();
    if (!std::holds_alternative<std::int64_t>(value) && !std::holds_alternative<bool>(value)) continue;
    const std::string& name = configuration.parameters()[i].name;
    text += fmt::format("#ifdef {0}\n#if ({0}) != ({1})\n#error {2}\n#endif\n#endif\n", name,
                        text_for_c(values[i]), redefinition_error(name));
  }
  return text;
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
  return fmt::format("{}#line 1 \"kernel\"\n{}\n\n{}", text,
                     with_redefinitions_refused(configuration, without_byte_order_mark(source)),
                     final_checks(configuration));
}

std::optional<std::string> redefined_parameter(const Configuration& configuration, std::string_view log) {
  for (const Parameter& parameter : configuration.parameters()) {
    if (log.find(redefinition_error(parameter.name)) != std::string_view::npos) return parameter.name;
  }
  return std::nullopt;
}

}  // namespace loopwright::autotune
