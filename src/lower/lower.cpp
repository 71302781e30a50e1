#include "lower/lower.h"

#include <algorithm>
#include <array>

#include "lower/passes.h"
#include "schedule/replay.h"

namespace lw {
namespace {

struct Context {
  const Program& program;
  const Target& target;
  const LowerOptions& options;
};

struct Pass {
  std::string_view name;
  void (*run)(Body& body, const Context& context);
};

// Simplifying in between gives each pass the constant extents and decided conditions that the last revealed.
constexpr auto kPasses = std::to_array<Pass>({
    {"build",
     [](Body& body, const Context&) {
       pin_loops(body);
       simplify_stmts(body);
     }},
    {"specialise", [](Body& body, const Context&) { specialise_tiles(body); }},
    {"partition",
     [](Body& body, const Context&) {
       partition_loops(body);
       simplify_stmts(body);
     }},
    {"unroll", [](Body& body, const Context&) { unroll_loops(body); }},
    {"vectorize",
     [](Body& body, const Context& context) {
       vectorize_loops(body, context.target);
       simplify_stmts(body);
     }},
    {"parallelize", [](Body& body, const Context&) { flatten_parallelism(body); }},
    {"guard",
     [](Body& body, const Context& context) {
       if (context.options.check_bounds) check_bounds(body, context.program);
       guard_loads(body, context.program);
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
  Program program = build_program(computation, replay(computation, schedule));
  for (const Pass& pass : kPasses) {
    for (Body* body : {&program.prepare, &program.run}) pass.run(*body, {program, target, options});
    if (options.after_pass) options.after_pass(pass.name, program);
  }
  place_buffers(program);
  return program;
}

}  // namespace lw
