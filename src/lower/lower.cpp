#include "lower/lower.h"

#include "lower/passes.h"
#include "schedule/replay.h"

namespace lw {

Program lower(const Computation& computation, const Schedule& schedule, const Target& target,
              const LowerOptions& options) {
  Program program = build_program(computation, replay(computation, schedule));
  for (Body* body : {&program.prepare, &program.run}) {
    simplify_stmts(*body);
    specialise_tiles(*body);
    partition_loops(*body);
    // Before unrolling, which needs the constant extents that an edge's own loop now reveals.
    simplify_stmts(*body);
    unroll_loops(*body);
    vectorize_loops(*body, target);
    simplify_stmts(*body);
    flatten_parallelism(*body);
    if (options.check_bounds) check_bounds(*body, program);
    guard_loads(*body, program);
  }
  place_buffers(program);
  return program;
}

}  // namespace lw
