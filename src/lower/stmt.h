#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "ir/expr.h"
#include "schedule/loop_kind.h"

namespace lw {

struct Stmt;
using Body = std::vector<Stmt>;

/// Runs `body` for `var` in [begin, end), which may be empty.
struct For {
  Symbol var;
  Expr begin;
  Expr end;
  LoopKind kind;
  Body body;
};

struct If {
  Expr condition;
  Body then;
  Body otherwise;
};

/// Gives a buffer fresh, undefined contents for the length of `body`.
struct Allocate {
  Symbol buffer;
  /// Accumulators, which stay in registers if every offset becomes a constant.
  bool is_register_tile;
  Body body;
};

/// Evaluates every value, then stores them all, so that a tuple can be updated from its old self.
/// With several lanes it is a vector operation, in which the variable `lane()` counts from 0.
struct Store {
  struct Item {
    Symbol buffer;
    Expr offset;
    Expr value;
  };
  std::vector<Item> items;
  int lanes = 1;
};

/// A hint with no effect on values; the offset may lie outside the buffer.
struct Touch {
  Symbol buffer;
  Expr offset;
};

struct Stmt : std::variant<For, If, Allocate, Store, Touch> {
  using variant::variant;

  template <typename Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(this);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

/// The lane number in a vector Store. Kernel and schedule text cannot spell it.
Symbol lane();

/// The bodies directly inside a statement.
std::vector<Body*> bodies_of(Stmt& stmt);
std::vector<const Body*> bodies_of(const Stmt& stmt);

/// The expressions that a statement itself holds, without those in its bodies.
std::vector<Expr*> exprs_of(Stmt& stmt);

/// Calls `visitor` on every statement, parents first.
void visit(const Body& body, const std::function<void(const Stmt&)>& visitor);

/// Replaces every expression, at any depth.
void map_exprs(Body& body, const std::function<Expr(const Expr&)>& change);

/// Replaces each statement, children first, by what `rule` makes of it.
void rewrite(Body& body, const std::function<Body(Stmt)>& rule);

void append(Body& body, Body more);

/// A body of one statement, without the deep copy that a braced list makes.
Body just(Stmt stmt);

}  // namespace lw
