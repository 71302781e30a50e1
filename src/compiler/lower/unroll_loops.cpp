// Writes out every iteration of an unrolled loop.
//
//   unroll i in 0 .. 2: Y[i] = X[i]  =>  Y[0] = X[0]
//                                        Y[1] = X[1]

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {

void unroll_loops(Body& body) {
  Body result;
  for (Stmt& stmt : body) {
    auto* loop = stmt.as<For>();
    if (loop != nullptr) {
      // Unrolling a loop around this one may have settled its bounds.
      loop->begin = simplify(loop->begin);
      loop->end = simplify(loop->end);
    }
    if (loop != nullptr && loop->kind == LoopKind::Unrolled) {
      const auto begin = loop->begin.as_integer();
      const auto end = loop->end.as_integer();
      if (begin && end) {
        for (int64_t i = *begin; i < *end; ++i) {
          Body copy = loop->body;
          map_exprs(copy, [&](const Expr& expr) { return substitute(expr, {{loop->var, i}}); });
          unroll_loops(copy);
          append(result, std::move(copy));
        }
        continue;
      }
      loop->kind = LoopKind::Serial;
    }
    for (Body* inner : bodies_of(stmt)) unroll_loops(*inner);
    result.push_back(std::move(stmt));
  }
  body = std::move(result);
}

}  // namespace lw::lower
