#include <algorithm>
#include <ranges>
#include <utility>

#include "frontend/rewrite/egraph/conditions.h"

namespace lw::rise {
namespace {

bool is_open_name(Symbol name) { return name.str().starts_with('?'); }

class RuleReader {
 public:
  RuleReader(Reader& reader, const Globals& globals) : reader_(reader), globals_(globals) {}

  Rule rule(Group group) {
    const std::string name(reader_.expect_name("the rule's name").text);
    reader_.expect(":");
    const Token& first = reader_.peek();
    Term left = pattern();
    left = reader_.located(first, [&] { return declare(left, 0); });
    reader_.expect("=");
    const Token& second = reader_.peek();
    Term right = pattern();
    reader_.located(second, [&] { use_sizes(right); });
    std::vector<Condition> conditions;
    for (bool more = reader_.accept_word("if"); more; more = reader_.accept(","))
      conditions.push_back(condition());
    right = reader_.located(second, [&] { return resolve(right); });
    return {name, group, left, right, metavariables_, conditions, open_size_};
  }

 private:
  Term pattern() { return globals_.pattern(read_expression(reader_), reader_); }

  [[nodiscard]] size_t number_of(Symbol name) const {
    return std::ranges::find(metavariables_, name, &Metavariable::name) - metavariables_.begin();
  }

  Term declare(const Term& term, size_t depth) {
    Label label = term.label();
    for (const Size& size : label.sizes) {
      const std::optional<Symbol> name = size.as_name();
      if (name && is_open_name(*name)) sizes_.insert(*name);
      if (!name && std::ranges::any_of(size.names(), is_open_name))
        fail("on the left, a size with '?' must stand alone, unlike {}", size.text());
    }
    std::vector<Term> children;
    children.reserve(term.children().size());
    for (size_t i = 0; i < term.children().size(); ++i)
      children.push_back(declare(term.child(i), depth + binders_in(label.primitive, i)));
    if (label.primitive != Primitive::Metavariable) return Term(label, children);

    Metavariable own{label.name, depth};
    for (const Term& argument : children) {
      const size_t index = argument.label().index;
      if (argument.primitive() == Primitive::Variable && std::ranges::count(own.parameters, index) == 0) {
        own.parameters.push_back(index);
      } else if (children.size() == 1) {
        own.is_primitive = true;
      } else {
        fail("on the left, {} takes different variables, or one pattern", label.name);
      }
    }
    label.index = number_of(label.name);
    if (label.index == metavariables_.size()) {
      metavariables_.push_back(own);
    } else if (const Metavariable& earlier = metavariables_[label.index];
               own.is_primitive || earlier.is_primitive || earlier.depth != depth ||
               earlier.parameters != own.parameters) {
      fail("on the left, {} may come again only with the same variables around it and after it", label.name);
    }
    return Term(label, children);
  }

  void use_sizes(const Term& term) {
    for (const Size& size : term.label().sizes) use(size);
    for (const Term& child : term.children()) use_sizes(child);
  }

  void use(const Size& size) {
    for (const Symbol name : size.names()) {
      if (!is_open_name(name) || !sizes_.insert(name).second) continue;
      if (open_size_)
        fail("{} and {} are both missing on the left, but only one size may be", *open_size_, name);
      open_size_ = name;
    }
  }

  Term resolve(const Term& term) {
    Label label = term.label();
    if (label.primitive == Primitive::Metavariable) {
      if (sizes_.contains(label.name) && term.children().empty())
        return Term({.primitive = Primitive::Size, .sizes = {Size::named(label.name)}});
      label.index = number_of(label.name);
      if (label.index == metavariables_.size()) fail("{} is missing on the left", label.name);
      const Metavariable& own = metavariables_[label.index];
      const size_t wanted = own.is_primitive ? 1 : own.parameters.size();
      if (term.children().size() != wanted)
        fail("{} takes {} arguments on the left, but {} on the right", label.name, wanted,
             term.children().size());
    }
    std::vector<Term> children;
    for (const Term& child : term.children()) children.push_back(resolve(child));
    return Term(label, children);
  }

  Condition condition() {
    const auto known = std::ranges::find(known_conditions(), reader_.peek().text, &ConditionInfo::name);
    if (known == known_conditions().end()) {
      reader_.fail_expected(
          fmt::format("a condition ({})",
                      fmt::join(known_conditions() | std::views::transform(&ConditionInfo::name), ", ")));
    }
    reader_.take();
    Condition condition{known->holds};
    std::string_view before = "(";
    for (const char kind : known->arguments) {
      reader_.expect(std::exchange(before, ","));
      if (!reader_.peek().text.starts_with('?')) reader_.fail_expected("a name that starts with '?'");
      const Token& name = reader_.take();
      if (kind == 's') {
        if (!sizes_.contains(name.text)) reader_.fail_at(name, "{} is no size of the rule", name.text);
        condition.sizes.emplace_back(name.text);
        continue;
      }
      const bool is_new = number_of(name.text) == metavariables_.size();
      if (is_new != (kind == 'n'))
        reader_.fail_at(name, "{} is {} on the left", name.text, is_new ? "missing" : "already");
      condition.terms.push_back(number_of(name.text));
      if (is_new) metavariables_.push_back({name.text});
    }
    reader_.expect(")");
    return condition;
  }

  Reader& reader_;
  const Globals& globals_;
  std::vector<Metavariable> metavariables_;
  std::set<Symbol> sizes_;
  std::optional<Symbol> open_size_;
};

}  // namespace

Rule read_rule(Reader& reader, const Globals& globals, Group group) {
  return RuleReader(reader, globals).rule(group);
}

}  // namespace lw::rise
