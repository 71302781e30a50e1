// Leaves one level of parallel loops, since the thread pool does not nest.
//
//   parallel y:      =>  parallel y:
//     A                    A
//     parallel x: B        for x: B

#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

enum class Context : std::uint8_t { Serial, DirectlyInParallel, InParallel };

void flatten(Body& body, Context context) {
  for (Stmt& stmt : body) {
    Context inside = context == Context::Serial ? Context::Serial : Context::InParallel;
    if (auto* loop = stmt.as<For>(); loop != nullptr && loop->kind == LoopKind::Parallel) {
      const bool joins = context == Context::DirectlyInParallel && body.size() == 1 &&
                         loop->begin.op() == Op::Const && !contains(loop->end, Op::Var);
      if (context == Context::Serial || joins) {
        inside = Context::DirectlyInParallel;
      } else {
        loop->kind = LoopKind::Serial;
      }
    }
    for (Body* inner : bodies_of(stmt)) flatten(*inner, inside);
  }
}

}  // namespace

void flatten_parallelism(Body& body) { flatten(body, Context::Serial); }

}  // namespace lw::lower
