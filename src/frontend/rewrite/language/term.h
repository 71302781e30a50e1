#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "frontend/rewrite/language/primitive.h"
#include "frontend/rewrite/language/type.h"

namespace lw::rise {

inline constexpr size_t kMostTermNodes = 100'000;
inline constexpr size_t kMostTermDepth = 400;
/// So that a set of variables is one word.
inline constexpr size_t kMostBinders = 60;

/// Bit `i` stands for the variable of index `i`.
using Variables = std::uint64_t;

/// A node without its children.
struct Label {
  Primitive primitive;
  Type type;
  std::vector<Size> sizes;
  /// Of a variable: how many binders lie between it and its own. Of a metavariable: its number in the rule.
  size_t index = 0;
  /// Of an input or a metavariable.
  Symbol name;
  /// A table's elements, row by row. Its `sizes` are its shape.
  std::vector<double> values;

  [[nodiscard]] size_t hash() const;
  friend bool operator==(const Label&, const Label&) = default;
};

Label variable(size_t index, Type type);

/// What holds of a term, and is known from the same of its children.
struct Facts {
  Variables free = 0;
  /// Whether it does work outside any toMem. If not, it is a view.
  bool computes = false;
  /// Counting a shared one each time.
  size_t nodes = 1;

  static Facts of(const Label& label, std::span<const Facts> children);
};

/// An immutable program in normal form: every primitive has all its arguments, and every function is the body
/// that a primitive binds variables in. So no rule is needed for application, and equal programs are equal
/// trees.
class Term {
 public:
  /// Refuses one that is beyond the limits. It checks no types; see typing.h.
  explicit Term(Label label, std::vector<Term> children = {});

  [[nodiscard]] const Label& label() const { return node_->label; }
  [[nodiscard]] Primitive primitive() const { return label().primitive; }
  [[nodiscard]] const Type& type() const { return label().type; }
  [[nodiscard]] const Size& size(size_t position) const { return label().sizes[position]; }
  [[nodiscard]] const std::vector<Term>& children() const { return node_->children; }
  [[nodiscard]] const Term& child(size_t position) const { return node_->children[position]; }
  [[nodiscard]] const Facts& facts() const { return node_->facts; }
  [[nodiscard]] size_t hash() const { return node_->hash; }

  /// Whether any node, this one included, passes a test.
  [[nodiscard]] bool any(const std::function<bool(const Term&)>& test) const;

  friend bool operator==(const Term& a, const Term& b);

 private:
  struct Node {
    Label label;
    std::vector<Term> children;
    Facts facts;
    size_t hash = 0;
    size_t depth = 1;
  };
  std::shared_ptr<const Node> node_;
};

/// Text that parses back to the same term.
std::string to_text(const Term& term);

}  // namespace lw::rise

template <>
struct std::hash<lw::rise::Label> {
  size_t operator()(const lw::rise::Label& label) const { return label.hash(); }
};

template <>
struct std::hash<lw::rise::Term> {
  size_t operator()(const lw::rise::Term& term) const { return term.hash(); }
};
