#include "compiler/schedule/rename_schedule.h"

#include <map>
#include <set>

#include "compiler/schedule/replay.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// Walks a step's `syntax`, and replaces the names of its tensors and loops.
class Renamer {
 public:
  Renamer(const Computation& from, const Computation& to) {
    const std::vector<Tensor> old_arguments = from.arguments();
    const std::vector<Tensor> new_arguments = to.arguments();
    for (size_t i = 0; i < old_arguments.size(); ++i) pair(old_arguments[i].name, new_arguments[i].name);
    for (size_t stage = 0; stage < from.stages.size(); ++stage) {
      const std::vector<Symbol>& outputs = from.stages[stage].outputs;
      for (size_t i = 0; i < outputs.size(); ++i) pair(outputs[i], to.stages[stage].outputs[i]);
    }
  }

  /// Takes the names of the loops inside two loops of one shape.
  void pair_loops(const Loop& from, const Loop& to) {
    invariant(from.body.size() == to.body.size(), "names do not change the shape of a loop tree");
    for (size_t i = 0; i < from.body.size(); ++i) {
      const Loop* old_loop = from.body[i].loop();
      const Loop* new_loop = to.body[i].loop();
      if (old_loop == nullptr || new_loop == nullptr) continue;
      pair(old_loop->var, new_loop->var);
      pair_loops(*old_loop, *new_loop);
    }
  }

  void operator()(auto&&... parts) { (rename(parts), ...); }

 private:
  void rename(Symbol& name) {
    if (!names_.contains(name)) pair(name, coin(name.str()));
    name = names_.at(name);
  }
  void rename(std::vector<Symbol>& names) {
    for (Symbol& name : names) rename(name);
  }
  static void rename(const auto& /*word or number*/) {}

  void pair(Symbol from, Symbol to) {
    names_[from] = to;
    taken_.insert(to);
  }

  /// A name that a step introduces follows the one that it extends: `y0.i0.o` gives `C.i.o`.
  [[nodiscard]] Symbol coin(const std::string& name) const {
    std::string coined = name;
    for (size_t end = name.find_first_of("._"); end != std::string::npos;
         end = name.find_first_of("._", end + 1)) {
      const auto known = names_.find(Symbol(name.substr(0, end)));
      if (known != names_.end()) coined = known->second.str() + name.substr(end);
    }
    while (taken_.contains(Symbol(coined))) coined += '_';
    return coined;
  }

  std::map<Symbol, Symbol> names_;
  std::set<Symbol> taken_;
};

}  // namespace

// Steps make names of their own, as when an inlined reduction's loops pass to its reader. Replaying both
// schedules side by side shows what those are.
Schedule rename_schedule(const Schedule& schedule, const Computation& from, const Computation& to) {
  Renamer renamer(from, to);
  LoopTree old_tree(from);
  LoopTree new_tree(to);
  Schedule renamed = schedule;
  for (Step& step : renamed) {
    renamer.pair_loops(old_tree.root, new_tree.root);
    apply_step(old_tree, step);
    std::visit([&](auto& kind) { kind.syntax(renamer); }, step);
    apply_step(new_tree, step);
  }
  return renamed;
}

}  // namespace lw::inline schedule
