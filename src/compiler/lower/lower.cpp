#include "compiler/lower/lower.h"

#include <algorithm>
#include <array>

#include "compiler/lower/passes.h"
#include "compiler/schedule/replay.h"

namespace lw::lower {
namespace {

struct PassContext {
  Program& program;
  const Target& target;
  const LowerOptions& options;
};

struct Pass {
  std::string_view name;
  void (*run)(Body& body, const PassContext& context);
  /// A GPU's own compiler unrolls, and its threads can each skip what a CPU's vectors cannot.
  bool is_for_cpu_only = false;
};

// Simplifying in between gives each pass the constant extents and decided conditions that the last revealed.
constexpr auto kPasses = std::to_array<Pass>({
    {"build",
     [](Body& body, const PassContext& context) {
       if (!context.target.gpu) pin_loops(body);
       simplify_stmts(body);
     }},
    {"cases", [](Body& body, const PassContext& context) { split_cases(body, context.program.buffers); },
     true},
    {"specialise", [](Body& body, const PassContext&) { specialise_tiles(body); }, true},
    {"partition",
     [](Body& body, const PassContext&) {
       partition_loops(body);
       simplify_stmts(body);
     },
     true},
    {"unroll", [](Body& body, const PassContext&) { unroll_loops(body); }, true},
    {"tensorize",
     [](Body& body, const PassContext& context) {
       // An exported library's weights are prepared on the machine that compiles it.
       tensorize_loops(body, &body == &context.program.prepare ? Target() : context.target,
                       context.program.buffers);
     },
     true},
    {"vectorize",
     [](Body& body, const PassContext& context) {
       vectorize_loops(body, context.target);
       simplify_stmts(body);
     }},
    {"carry", [](Body& body, const PassContext& context) { carry_values(body, context.program.buffers); },
     true},
    {"parallelize", [](Body& body, const PassContext&) { flatten_parallelism(body); }, true},
    {"guard",
     [](Body& body, const PassContext& context) {
       if (context.options.check_bounds) check_bounds(body, context.program);
       if (!context.target.gpu) guard_loads(body, context.program);
     }},
});

}  // namespace

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names(kPasses.size());
  std::ranges::transform(kPasses, names.begin(), &Pass::name);
  return names;
}

Program lower(const Computation& computation, const Schedule& schedule, const Target& target,
              const LowerOptions& options) {
  const LoopTree tree = replay(computation, schedule);
  check_steps_fit(tree, target);
  Program program = build_program(computation, tree, target);
  for (const Pass& pass : kPasses) {
    for (Body* body : {&program.prepare, &program.run}) {
      if (!target.gpu || !pass.is_for_cpu_only) pass.run(*body, {program, target, options});
    }
    if (options.after_pass) options.after_pass(pass.name, program);
  }
  if (target.gpu) {
    place_buffers(program, *target.gpu);
  } else {
    place_buffers(program);
  }
  return program;
}

}  // namespace lw::lower
