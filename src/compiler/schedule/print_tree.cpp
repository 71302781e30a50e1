#include <fmt/format.h>

#include <utility>

#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {
namespace {

/// `guard >= 0`, with no negative terms.
Expr as_comparison(const Expr& guard) {
  const Linear sum = Linear::of(simplify(guard));
  Linear left{.constant = std::max<int64_t>(-sum.constant, 0)};
  Linear right{.constant = std::max<int64_t>(sum.constant, 0)};
  for (const auto& [atom, scale] : sum.terms) (scale < 0 ? left : right).add_term(atom, std::abs(scale));
  return left.expr() <= right.expr();
}

class TreePrinter {
 public:
  std::string text;

  void print_inside(const Loop& loop) {
    for (const Symbol tensor : loop.stored) line(fmt::format("local {}", tensor));
    for (const Symbol tensor : loop.prefetched) line(fmt::format("prefetch {}", tensor));
    for (const TreeNode& node : loop.body) std::visit([&](const auto& kind) { print(kind); }, node);
  }

 private:
  void line(std::string_view content) { text += fmt::format("{:{}}{}\n", "", 2 * path_.size(), content); }

  void print(const Loop& loop) {
    const std::string peeled =
        loop.is_peeled() ? fmt::format(", peeled first {} last {}", loop.peeled_first, loop.peeled_last) : "";
    line(fmt::format("{} {} in 0 .. {}{}{}:", keyword_of(loop.kind), loop.var, loop.extent, peeled,
                     loop.is_pipelined ? ", pipelined" : ""));
    path_.push_back(&loop);
    print_inside(loop);
    path_.pop_back();
  }

  void print(const Block& block) {
    const Ranges ranges = ranges_of(path_);
    const auto list = [&](const std::vector<Expr>& exprs) {
      std::vector<std::string> texts;
      texts.reserve(exprs.size());
      for (const Expr& expr : exprs) texts.push_back(to_text(simplify(block.bind(expr), ranges)));
      return fmt::to_string(fmt::join(texts, ", "));
    };
    const Stage& stage = block.stage;
    std::string statement = fmt::format("{}[{}] ", fmt::join(stage.outputs, ", "), list(vars_of(stage.axes)));
    if (stage.reduction) {
      const std::optional<Op> op = stage.reduction->combiner.builtin();
      statement += op ? info(*op).spelling : "reduce";
    }
    statement += "= " + list(stage.values);
    if (!block.results.empty() && block.results[0].op() != Op::Var)
      statement += ", finally " + list(block.results);
    if (block.is_cooperative)
      statement = (block.is_double_buffered ? "shared, double-buffered " : "shared ") + statement;
    if (block.slides) statement = "sliding " + statement;
    const char* word = " if";
    for (const Expr& guard : block.guards) {
      const Expr holds = simplify(as_comparison(guard), ranges);
      if (holds != boolean(true))
        statement += fmt::format("{} {}", std::exchange(word, " &&"), to_text(holds));
    }
    line(statement);
  }

  Path path_;
};

}  // namespace

std::string to_text(const LoopTree& tree) {
  TreePrinter printer;
  printer.print_inside(tree.root);
  return printer.text;
}

}  // namespace lw::inline schedule
