#include "compiler/lower/summation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::lower {
namespace {

/// The roundings, of up to 6e-8 each, that a term may go through on its way into the total.
struct Budget {
  int64_t roundings;
  int64_t longest_run;
};

/// Within 1e-6, with room for the division that makes a mean.
constexpr Budget kPlainSum{13, 7};
/// Within 1e-4. Wide accumulators would halve a matrix product's speed.
constexpr Budget kProduct{1650, 1536};

/// The term, without the test that leaves out padding or a table's zeros.
Expr unmasked(const Expr& term) {
  const bool is_masked = term.op() == Op::Select && loads_in(term.arg(0)).empty();
  if (!is_masked) return term;
  return unmasked(term.arg(term.arg(1).op() == Op::Const ? 2 : 1));
}

/// Whether a sum is like a matrix product or a convolution: its terms combine two operands that both change
/// from term to term, and one of which serves several results.
bool is_product(const Block& block, const Path& reducing) {
  const auto changes = [&](const Expr& operand) {
    const Expr bound = block.bind(operand);
    return std::ranges::any_of(reducing, [&](const Loop* loop) { return mentions(bound, loop->var); });
  };
  const auto axes_in = [&](const Expr& operand) {
    std::set<Symbol> names;
    for (const Axis& axis : block.axes()) {
      if (axis.extent > 1 && mentions(operand, axis.name)) names.insert(axis.name);
    }
    return names;
  };
  const Expr term = unmasked(block.stage.values.front());
  // A scatter touches one result with each term, so ending a run for all of them would cost far more.
  if (term.op() == Op::Select && term.arg(2).op() == Op::Const) return false;
  if (term.op() == Op::Mul && std::ranges::all_of(term.args(), changes) &&
      axes_in(term.arg(0)) != axes_in(term.arg(1)))
    return true;

  // In a distance, say, each operand has an axis that the other lacks.
  std::set<std::set<Symbol>> operands;
  for (const Expr& load : loads_in(term)) {
    if (changes(load)) operands.insert(axes_in(load));
  }
  return std::ranges::any_of(operands, [&](const std::set<Symbol>& a) {
    return std::ranges::any_of(operands, [&](const std::set<Symbol>& b) {
      return !std::ranges::includes(a, b) && !std::ranges::includes(b, a);
    });
  });
}

int64_t terms_in(Loops loops) {
  double terms = 1;
  for (const Loop* loop : loops) terms *= static_cast<double>(loop->extent);
  return static_cast<int64_t>(std::min(terms, static_cast<double>(kMaxElements)));
}

/// Kahan's sum, whose second accumulator holds what the first has lost. Many GPUs have no f64, or a slow one.
Combiner compensated_sum() {
  const Expr zero = constant(DType::F32, 0);
  const Expr sum = Expr::var("%so_far", DType::F32);
  const Expr excess = Expr::var("%excess", DType::F32);
  const Expr next = Expr::var("%next", DType::F32);
  const Expr term = next - excess;
  const Expr total = sum + term;
  const Expr is_finite = Expr::make(Op::Abs, {total}) < constant(DType::F32, HUGE_VAL);
  return {.initial = {zero, zero},
          .accumulated = {sum.name(), excess.name()},
          .next = {next.name()},
          .result = {total, select(is_finite, (total - sum) - term, zero)}};
}

/// By way of f32, since few processors convert between f16 and f64.
Expr converted(const Expr& value, DType type) {
  if (value.type() == type) return value;
  // pin_loops knows a scatter by its select, which therefore stays outermost.
  if (value.op() == Op::Select && value.arg(2).op() == Op::Const)
    return select(value.arg(0), converted(value.arg(1), type), converted(value.arg(2), type));
  return Expr::cast(type, Expr::cast(DType::F32, value));
}

}  // namespace

Summation::Summation(const Block& block, Loops loops, Machine machine)
    : written_(reduction_of(block.stage).combiner), totals_(written_) {
  const std::optional<Op> op = written_.builtin();
  const DType type = written_.initial.front().type();
  if ((op != Op::Add && op != Op::Mul) || (type != DType::F32 && !is_half(type))) return;

  // Lanes and threads each have an accumulator, and those are added up as a tree.
  Path reducing;
  Path chain;
  int64_t tree = 0;
  for (const Loop* loop : loops) {
    if (!loop->reduces || loop->extent <= 1) continue;
    reducing.push_back(loop);
    if (loop->kind == (machine == Machine::Cpu ? LoopKind::Vector : LoopKind::Threads)) {
      tree += static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(loop->extent - 1)));
    } else {
      chain.push_back(loop);
    }
  }
  const int64_t roundings = terms_in(chain) - 1 + tree;
  if (is_half(type)) {
    is_wide_ = roundings > 1;
  } else if (op == Op::Mul) {
    is_wide_ = terms_in(reducing) > kProduct.roundings;
  } else if (roundings > kPlainSum.roundings) {
    const bool multiplies = is_product(block, reducing);
    const Budget budget = multiplies ? kProduct : kPlainSum;
    if (roundings > budget.roundings)
      is_wide_ = choose_cut(chain, budget.longest_run) + tree > budget.roundings;
    // Runs of a few terms would save wide totals little work, and they round more.
    if (is_wide_ && !multiplies) cut_ = nullptr;
  }
  if (is_wide_)
    totals_ = machine == Machine::Gpu && op == Op::Add ? compensated_sum() : Combiner::of(*op, DType::F64);
}

int64_t Summation::choose_cut(const Path& chain, int64_t longest_run) {
  for (size_t depth = chain.size(); depth-- > 0;) {
    if (terms_in(Loops(chain).subspan(depth)) <= longest_run) continue;
    const int64_t inside = terms_in(Loops(chain).subspan(depth + 1));
    cut_ = chain[depth];
    const int64_t runs = ceil_div(cut_->extent, longest_run / inside);
    iterations_ = ceil_div(cut_->extent, runs);
    const int64_t outside = std::min(terms_in(Loops(chain).first(depth)), kMaxElements / runs);
    return ((iterations_ * inside) - 1) + ((outside * runs) - 1);
  }
  return terms_in(chain) - 1;
}

const Combiner& Summation::combiner_for(const Places& sums) const {
  return std::ranges::equal(sums, written_.initial, {}, &Expr::type, &Expr::type) ? written_ : totals_;
}

Stmt Summation::add(const Places& sums, std::vector<Expr> terms) const {
  if (is_wide_) terms = {converted(terms.front(), sums.front().type())};
  return assign(sums, combine(combiner_for(sums), sums, terms));
}

Body Summation::in_runs(Body body, const Accumulators& run, const Places& totals, bool in_registers) const {
  const Symbol number = cut_->var.dot("%run");
  const Expr first = Expr::var(number) * iterations_;
  rewrite(body, [&](Stmt stmt) {
    For* loop = stmt.as<For>();
    if (loop == nullptr || loop->var != cut_->var) return just(std::move(stmt));
    const LoopKind kind = loop->kind;
    loop->begin = maximum(loop->begin, first);
    loop->end = minimum(loop->end, first + iterations_);
    Body one_run = run.for_each(assign(run.places(), written_.initial));
    one_run.push_back(std::move(stmt));
    append(one_run, run.for_each(add(totals, run.places())));
    return just(For{number, 0, ceil_div(cut_->extent, iterations_), kind,
                    run.allocate(in_registers, std::move(one_run))});
  });
  return body;
}

std::vector<Expr> Summation::finish(std::vector<Expr> results, const Places& totals) const {
  Substitution finished;
  for (size_t i = 0; i < written_.accumulated.size(); ++i)
    finished.emplace_back(written_.accumulated[i], converted(totals[i], written_.initial[i].type()));
  for (Expr& result : results) result = substitute(result, finished);
  return results;
}

}  // namespace lw::lower
