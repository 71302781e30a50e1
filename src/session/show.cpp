#include "session/show.h"

#include "base/error.h"
#include "ir/printer.h"
#include "lower/lower.h"
#include "search/derive.h"

namespace lw {
namespace {

using loopwright::Listing;

std::string sketches_text(const Computation& computation, const Target& target) {
  std::string text;
  int number = 0;
  for (const DerivedSketch& derived : derive_sketches(computation, target)) {
    text += fmt::format("# sketch {}\n{}", ++number, to_text(derived.sketch));
  }
  return text;
}

std::string text_of(const Computation& computation, const Schedule& schedule, const Target& target,
                    Listing listing) {
  switch (listing) {
    case Listing::Computation: return to_text(computation);
    case Listing::Sketches: return sketches_text(computation, target);
    case Listing::Schedule: return to_text(schedule);
    case Listing::Loops: return to_text(lower(computation, schedule, target));
    case Listing::Assembly: return assembly_text(lower(computation, schedule, target), target);
  }
  fail("there is no listing number {}", static_cast<int>(listing));
}

}  // namespace

std::vector<loopwright::TaskListing> list_tasks(const Executable& executable, const Target& target,
                                                Listing listing) {
  std::vector<loopwright::TaskListing> listings(executable.plan().tasks.size());
  executable.pool->for_each(listings.size(), [&](size_t task) {
    const WeightedTask& weighted = executable.plan().tasks[task];
    const Choice& choice = executable.choices[task];
    listings[task] = {weighted.name, weighted.weight, choice.tuned,
                      text_of(executable.computation(task), choice.schedule, target, listing)};
  });
  return listings;
}

}  // namespace lw
