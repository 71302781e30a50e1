#pragma once

#include <gmock/gmock.h>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

inline Configuration configuration_of(const std::vector<std::pair<std::string, Value>>& values = {}) {
  std::vector<Parameter> parameters;
  parameters.reserve(values.size());
  for (const auto& [name, value] : values) parameters.push_back({name, Range::set({value})});
  return Space(parameters).configuration(Point(values.size()));
}

inline testing::AssertionResult fails(const Outcome& outcome, Failure failure, const std::string& words) {
  if (outcome.failure == failure && outcome.message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << (outcome.valid() ? "it has a cost" : outcome.message);
}

struct Interrupted {};

}  // namespace loopwright::autotune
