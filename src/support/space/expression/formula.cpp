#include "support/space/expression/formula.h"

#include <algorithm>
#include <array>

#include "support/base/error.h"
#include "support/space/expression/functions.h"
#include "support/space/expression/operators.h"

namespace lw::space {
namespace {

using std::size_t;
using Kind = Expression::Kind;

/// An Expression whose names are resolved.
struct Node {
  Kind kind = Kind::Literal;
  /// A Name is the `slot`th of the values, or if local, of the variables of the loops around it.
  bool is_local = false;
  size_t slot = 0;
  Object constant{};
  const Function* function = nullptr;
  /// The number of nodes from here down.
  std::int64_t steps = 1;
  std::vector<Node> operands;
};

class Evaluator {
 public:
  Evaluator(std::span<const Value> values, Heap& heap) : values_(values), heap_(heap) {}

  /// Half of all nodes are leaves, which cost no call this way.
  [[gnu::always_inline]] Object operator()(const Node& node) {
    if (node.kind == Kind::Literal) return node.constant;
    if (node.kind == Kind::Name) return node.is_local ? locals_[node.slot] : Object::view(values_[node.slot]);
    return operation(node);
  }

 private:
  Object operation(const Node& node) {
    switch (node.kind) {
      case Kind::List:
      case Kind::Tuple:
      case Kind::Comprehension: return sequence(node);
      case Kind::Call: return call(node);
      default: break;
    }
    const Object first = (*this)(node.operands[0]);
    if (first.is_undefined()) return first;
    switch (node.kind) {
      case Kind::Negate:
      case Kind::Positive:
      case Kind::Invert:
      case Kind::Not: return unary(node.kind, first);
      case Kind::And: return first.is_true() ? (*this)(node.operands[1]) : first;
      case Kind::Or: return first.is_true() ? first : (*this)(node.operands[1]);
      case Kind::Conditional: return (*this)(node.operands[first.is_true() ? 1 : 2]);
      default: break;
    }
    const Object second = (*this)(node.operands[1]);
    return second.is_undefined() ? second : binary(node.kind, first, second, heap_);
  }

  [[gnu::noinline]] Object call(const Node& node) {
    std::array<Object, 8> few;
    const size_t count = node.operands.size();
    std::vector<Object> many(count > few.size() ? count : 0);
    const std::span arguments(many.empty() ? few.data() : many.data(), count);
    for (size_t i = 0; i < count; ++i) {
      arguments[i] = (*this)(node.operands[i]);
      if (arguments[i].is_undefined()) return arguments[i];
    }
    return node.function->call(arguments, heap_);
  }

  [[gnu::noinline]] Object sequence(const Node& node) {
    std::vector<Object> items;
    for (const Node& operand : node.operands) {
      if (!yield(operand, items)) return Object::undefined();
    }
    return heap_.keep(node.kind == Kind::Tuple ? Object::Type::Tuple : Object::Type::List, std::move(items));
  }

  /// Adds an item, or those of a clause. Returns false if it divides by zero.
  bool yield(const Node& node, std::vector<Object>& items) {
    const bool is_clause = node.kind == Kind::For || node.kind == Kind::If;
    const Object first = (*this)(is_clause ? node.operands[0] : node);
    if (first.is_undefined()) return false;
    if (!is_clause) {
      items.push_back(first);
      Heap::check_length(std::ssize(items));
      return true;
    }
    const Node& body = node.operands[1];
    if (node.kind == Kind::If) return !first.is_true() || yield(body, items);
    const Sequence& source = first.as_sequence();
    for (std::int64_t i = 0; i < source.size; ++i) {
      heap_.charge(body.steps);
      locals_.push_back(source[i]);
      if (!yield(body, items)) return false;
      locals_.pop_back();
    }
    return true;
  }

  std::span<const Value> values_;
  Heap& heap_;
  std::vector<Object> locals_;
};

class Compiler {
 public:
  Compiler(std::span<const std::string> names, Heap& constants) : names_(names), constants_(constants) {}

  Node compile(const Expression& expression) {
    Node node{expression.kind};
    for (const Expression& operand : expression.operands) {
      const bool binds = expression.kind == Kind::For && !node.operands.empty();
      if (binds) locals_.push_back(expression.name);
      node.steps += node.operands.emplace_back(compile(operand)).steps;
      if (binds) locals_.pop_back();
    }
    switch (expression.kind) {
      case Kind::Literal:
        node.constant = Object::view(expression.literal);
        if (node.constant.type == Object::Type::String) node.constant = constants_.keep(*node.constant.text);
        return node;
      case Kind::Name: return resolve(expression.name);
      case Kind::For:
      case Kind::If: return node;
      case Kind::Call: node.function = find_function(expression.name); [[fallthrough]];
      default: return folded(std::move(node));
    }
  }

 private:
  [[nodiscard]] Node resolve(const std::string& name) const {
    for (size_t slot = locals_.size(); slot-- > 0;) {
      if (locals_[slot] == name) return {Kind::Name, true, slot};
    }
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) lw::fail("the name '{}' is not defined", name);
    return {Kind::Name, false, static_cast<size_t>(found - names_.begin())};
  }

  /// So that `x in [1, 2, 4]` makes its list once.
  Node folded(Node node) {
    const auto is_constant = [](const Node& operand) { return operand.kind == Kind::Literal; };
    if (!folds_ || !std::ranges::all_of(node.operands, is_constant)) return node;
    try {
      return {.constant = Evaluator({}, constants_)(node)};
    } catch (const Error&) {
      folds_ = false;  // It is an error only if evaluation comes this way.
      return node;
    }
  }

  std::span<const std::string> names_;
  Heap& constants_;
  std::vector<std::string_view> locals_;
  bool folds_ = true;
};

}  // namespace

struct Formula::Code {
  Heap constants;
  Node root;
};

Formula::Formula(const Expression& expression, std::span<const std::string> names) {
  auto code = std::make_shared<Code>();
  code->root = Compiler(names, code->constants).compile(expression);
  code_ = std::move(code);
}

std::optional<Value> Formula::value(std::span<const Value> values) const {
  Heap heap;
  const Object result = Evaluator(values, heap)(code_->root);
  if (result.is_undefined()) return std::nullopt;
  return result.as_value();
}

bool Formula::holds(std::span<const Value> values) const {
  Heap heap;
  return Evaluator(values, heap)(code_->root).is_true();
}

std::vector<Value> Formula::items(std::span<const Value> values) const {
  Heap heap;
  std::vector<Value> items;
  for (const Object item : heap.items_of(Evaluator(values, heap)(code_->root))) {
    // Many items can share one long string, but each value has its own.
    if (item.type == Object::Type::String) heap.charge(std::ssize(*item.text) / 16);
    items.push_back(item.as_value());
  }
  return items;
}

}  // namespace lw::space
