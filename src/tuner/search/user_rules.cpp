#include "tuner/search/user_rules.h"

#include <algorithm>
#include <exception>

#include "support/base/error.h"
#include "tuner/search/describe_stage.h"
#include "tuner/search/fragment.h"

namespace lw::search {
namespace {

using loopwright::DerivationRule;
using loopwright::RuleResult;

std::vector<std::string> fragments_for(const DerivationRule& rule, const loopwright::StageInfo& stage) {
  try {
    return rule.apply(stage);
  } catch (const std::exception& error) {
    std::throw_with_nested(
        Error(fmt::format("the rule '{}' threw for the stage {}: {}", rule.name, stage.name, error.what())));
  }
}

std::vector<rules::Draft> apply_user_rule(const DerivationRule& rule, const rules::Draft& draft,
                                          const Block& block) {
  const loopwright::StageInfo stage = describe_stage(draft, block);
  const std::vector<std::string> fragments = fragments_for(rule, stage);
  if (fragments.size() > rules::kMaxSketchesOfAddedRule) {
    fail("the rule '{}' gave {} fragments for the stage {}, and the limit is {}: make a choice a hole",
         rule.name, fragments.size(), stage.name, rules::kMaxSketchesOfAddedRule);
  }
  std::vector<rules::Draft> drafts;
  for (const std::string& fragment : fragments) {
    try {
      drafts.push_back(
          with_fragment(draft, block.stage.name(), fragment, fmt::format("fragment {}", drafts.size() + 1)));
    } catch (const Error& error) {
      fail("the rule '{}' fails for the stage {}: {}\nThe stage is: {}", rule.name, stage.name, error.what(),
           stage.definition);
    }
  }
  return drafts;
}

bool has(std::span<const std::string> names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

}  // namespace

UserRules::UserRules(std::span<const DerivationRule> rules) {
  for (const DerivationRule& rule : rules) {
    if (rule.name.empty()) fail("a rule needs a name");
    if (!rule.apply) fail("the rule '{}' has no function", rule.name);
    if (rules::is_built_in_rule(rule.name))
      fail("a built-in rule is named '{}': choose another name", rule.name);
    if (std::ranges::count(rules_, rule.name, &rules::Rule::name) > 0)
      fail("two rules are named '{}'", rule.name);
    rules_.push_back({rule.name, [rule](const rules::Draft& draft, const Block& block) {
                        return apply_user_rule(rule, draft, block);
                      }});
    results_.push_back({rule.name});
  }
}

bool UserRules::made(std::span<const std::string> names) const {
  return std::ranges::any_of(rules_, [&](const rules::Rule& rule) { return has(names, rule.name); });
}

void UserRules::count_sketch(std::span<const std::string> names) {
  for (RuleResult& result : results_) {
    if (has(names, result.name)) ++result.sketches;
  }
}

void UserRules::count_trial(std::span<const std::string> names, records::Record::Status status) {
  for (RuleResult& result : results_) {
    if (!has(names, result.name)) continue;
    ++result.trials;
    if (status == records::Record::Status::Failed) ++result.failed_trials;
    if (status == records::Record::Status::Accepted) ++result.improvements;
  }
}

}  // namespace lw::search
