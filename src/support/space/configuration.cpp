#include <algorithm>

#include "loopwright/autotune/space.h"
#include "support/base/error.h"

namespace loopwright::autotune {

std::vector<Value> Configuration::values() const {
  std::vector<Value> values;
  values.reserve(point_.size());
  for (size_t i = 0; i < point_.size(); ++i) values.push_back(parameters()[i].values[point_[i]]);
  return values;
}

Value Configuration::operator[](std::string_view name) const {
  const auto parameter = std::ranges::find(parameters(), name, &Parameter::name);
  if (parameter == parameters().end()) lw::fail("there is no parameter '{}'", name);
  return parameter->values[point_[parameter - parameters().begin()]];
}

std::string Configuration::text() const {
  std::string text;
  for (size_t i = 0; i < point_.size(); ++i) {
    const Parameter& parameter = parameters()[i];
    text += fmt::format("{}{} = {}", i == 0 ? "" : ", ", parameter.name, parameter.values[point_[i]].text());
  }
  return text;
}

}  // namespace loopwright::autotune
