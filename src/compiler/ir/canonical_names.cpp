#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/ir/computation.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

using Renaming = std::unordered_map<Symbol, Symbol>;

void rename_stage(Stage& stage, const Renaming& tensors) {
  Renaming variables;
  const auto rename = [&](Symbol& name, char letter, size_t number) {
    const Symbol canonical = fmt::format("{}{}", letter, number);
    variables.emplace(std::exchange(name, canonical), canonical);
  };
  const auto rename_in = [&](std::vector<Expr>& exprs) {
    for (Expr& root : exprs) {
      root = rewrite(root, [&](const Expr& expr) {
        if (expr.op() == Op::Var) return Expr::var(variables.at(expr.name()), expr.type());
        return expr.is_load() ? Expr::load(tensors.at(expr.name()), expr.type(), expr.args()) : expr;
      });
    }
  };

  for (Symbol& output : stage.outputs) output = tensors.at(output);
  for (size_t i = 0; i < stage.axes.size(); ++i) rename(stage.axes[i].name, 'i', i);
  if (stage.reduction) {
    auto& [axes, combiner] = *stage.reduction;
    for (size_t i = 0; i < axes.size(); ++i) rename(axes[i].name, 'k', i);
    if (!combiner.builtin()) {
      for (size_t i = 0; i < combiner.result.size(); ++i) {
        rename(combiner.accumulated[i], 'a', i);
        rename(combiner.next[i], 'b', i);
      }
      rename_in(combiner.result);
    }
  }
  rename_in(stage.values);
}

/// A stage's hints, one of each kind and in a fixed order, however they were written.
void rename_hints(const std::vector<Hint>& hints, const Stage& from, const Stage& to,
                  std::vector<Hint>& renamed) {
  std::map<Hint::Kind, std::set<Symbol>> axes_by_kind;
  for (const Hint& hint : hints) {
    if (hint.stage == from.name()) axes_by_kind[hint.kind].insert(hint.axes.begin(), hint.axes.end());
  }
  for (const auto& [kind, named] : axes_by_kind) {
    Hint hint{to.name(), kind};
    const std::vector<Axis> before = from.all_axes();
    const std::vector<Axis> after = to.all_axes();
    for (size_t i = 0; i < before.size(); ++i) {
      if (named.contains(before[i].name)) hint.axes.push_back(after[i].name);
    }
    renamed.push_back(std::move(hint));
  }
}

}  // namespace

Computation with_canonical_names(const Computation& computation) {
  Computation result;
  Renaming names;
  std::unordered_map<char, int> taken;
  const auto add = [&](Tensor tensor) {
    const char letter = std::string_view("xwty").at(static_cast<size_t>(tensor.role));
    const Symbol canonical = fmt::format("{}{}", letter, taken[letter]++);
    names.emplace(std::exchange(tensor.name, canonical), canonical);
    if (tensor.unpadded && tensor.unpadded->shift)
      tensor.unpadded->shift->counts = names.at(tensor.unpadded->shift->counts);
    result.tensors.push_back(std::move(tensor));
  };
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Input || tensor.role == Role::Constant) add(tensor);
  }
  for (const Stage& stage : computation.stages) {
    for (const Symbol output : stage.outputs) add(computation.tensor(output));
  }
  for (const Stage& original : computation.stages) {
    Stage stage = original;
    rename_stage(stage, names);
    rename_hints(computation.hints, original, stage, result.hints);
    result.stages.push_back(std::move(stage));
  }
  return result;
}

}  // namespace lw::inline ir
