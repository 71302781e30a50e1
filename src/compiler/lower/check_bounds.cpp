// For tests: checks every offset at run time.
//
//   Y[i] = X[i + 1]  =>  Y[checked(i, 4)] = X[checked(i + 1, 5)]

#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {

void check_bounds(Body& body, const Program& program) {
  const auto checked = [&](Symbol buffer, const Expr& offset) {
    return check_index(offset, std::max<int64_t>(program.buffer(buffer).elements, 1));
  };
  const auto check_loads = [&](Expr& value) {
    value = rewrite(value, [&](const Expr& expr) {
      return expr.is_load() ? expr.with({checked(expr.name(), expr.arg(0))}) : expr;
    });
  };
  rewrite(body, [&](Stmt stmt) {
    if (auto* store = stmt.as<Store>()) {
      for (auto& [buffer, offset, value] : store->items) {
        offset = checked(buffer, offset);
        check_loads(value);
      }
    }
    if (auto* multiply = stmt.as<Multiply>()) {
      for (Expr& row : multiply->rows) check_loads(row);
      for (Expr& panel : multiply->panels) check_loads(panel);
    }
    return just(std::move(stmt));
  });
}

}  // namespace lw::lower
