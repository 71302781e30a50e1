#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/rules/derive.h"
#include "loopwright/rule.h"
#include "tuner/records/record.h"

namespace lw::search {

/// Users' rules in the form that `derive_sketches` takes, and a tally of what became of each.
class UserRules {
 public:
  /// Refuses a rule without a name or a function, and a name that is taken.
  explicit UserRules(std::span<const loopwright::DerivationRule> rules);

  /// Each throws Error, naming itself and the stage, if its function throws or a fragment is of no use.
  [[nodiscard]] std::span<const rules::Rule> rules() const { return rules_; }

  // `names` are those of the rules behind a sketch.

  [[nodiscard]] bool made(std::span<const std::string> names) const;
  void count_sketch(std::span<const std::string> names);
  void count_trial(std::span<const std::string> names, records::Record::Status status);

  [[nodiscard]] const std::vector<loopwright::RuleResult>& results() const { return results_; }

 private:
  std::vector<rules::Rule> rules_;
  std::vector<loopwright::RuleResult> results_;
};

}  // namespace lw::search
