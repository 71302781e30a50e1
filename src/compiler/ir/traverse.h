#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// Calls `visitor` on every node, parents first. A shared subexpression is entered once.
void visit(const Expr& root, const std::function<void(const Expr&)>& visitor);

/// Rebuilds bottom-up: `rule` sees each node with its operands already rewritten. Sharing is kept.
Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& rule);

using Substitution = std::vector<std::pair<Symbol, Expr>>;

/// Replaces variables, all at once.
Expr substitute(const Expr& root, const Substitution& values);

bool mentions(const Expr& root, Symbol variable);

/// Whether any node is this operation.
bool contains(const Expr& root, Op op);

/// The conditions that `&&` joins.
std::vector<Expr> conjuncts_of(const Expr& condition);

/// The distinct loads in an expression, those inside indices included.
std::vector<Expr> loads_in(const Expr& root);

/// Those that happen whichever way its selects go.
std::vector<Expr> certain_loads(const Expr& root);

}  // namespace lw::inline ir
