// Turns a tensorized loop, with the tile inside it, into one statement of matrix instructions. A loop that
// does not have that form, or whose instruction the target lacks, becomes serial and so keeps its plain
// meaning.
//
//   tensorized k in 0 .. 2:                                     =>  vpmaddwd over 8 columns and 2 steps:
//     vector j in 0 .. 8: S[j] += i32(A[k]) * i32(B[2 j + k])         columns B[%lane]
//     vector j in 0 .. 8: S[8 + j] += i32(A[9 + k]) * i32(...)        S[0] += A[%lane] * columns
//                                                                     S[8] += A[%lane + 9] * columns

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

/// A factor in the instruction's type, which holds its values. Integers wrap alike in either type, so the
/// arithmetic on the way is done in the narrow one too.
Expr narrowed(const Expr& factor, DType type) {
  const Op op = factor.op();
  if (factor.type() == type) return factor;
  const bool keeps_low_bits = is_integer(factor.type()) && bits_of(factor.type()) >= bits_of(type);
  if (op == Op::Cast && (factor.arg(0).type() == type ? is_float(type) || keeps_low_bits
                                                      : keeps_low_bits && is_integer(factor.arg(0).type())))
    return narrowed(factor.arg(0), type);
  if (keeps_low_bits && (op == Op::Add || op == Op::Sub))
    return Expr::make(op, {narrowed(factor.arg(0), type), narrowed(factor.arg(1), type)});
  return Expr::cast(type, factor);
}

/// A vector loop that does `sums[first + j] += row * column`.
struct Row {
  Symbol sums;
  Expr first;
  Expr row;
  Expr column;
  Symbol var;
  int64_t begin;
  int64_t end;
};

std::optional<Row> as_row(const Stmt& stmt, const For& depth, DType type) {
  const For* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind != LoopKind::Vector || loop->body.size() != 1) return std::nullopt;
  const Store* store = loop->body.front().as<Store>();
  const std::optional<int64_t> begin = loop->begin.as_integer();
  const std::optional<int64_t> end = loop->end.as_integer();
  if (store == nullptr || !begin || !end) return std::nullopt;
  const auto& [buffer, offset, value] = store->items.front();
  if (value.op() != Op::Add || value.arg(0) != Expr::load(buffer, type, {offset}) ||
      value.arg(1).op() != Op::Mul || Linear::of(offset).slope(loop->var) != 1 || mentions(offset, depth.var))
    return std::nullopt;
  // An instruction loads all its operands, even those that a select would hold back.
  const Expr& term = value.arg(1);
  const size_t side = mentions(term.arg(0), loop->var) ? 0 : 1;
  if (contains(term, Op::Select) || !mentions(term.arg(side), loop->var) ||
      mentions(term.arg(1 - side), loop->var))
    return std::nullopt;
  return Row{buffer,
             simplify(substitute(offset, {{loop->var, *begin}})),
             term.arg(1 - side),
             term.arg(side),
             loop->var,
             *begin,
             *end};
}

/// `place` gives the loops' variables for a lane.
Expr over_lanes(const Expr& operand, int64_t lanes, const std::function<Substitution(const Expr&)>& place,
                Ranges ranges) {
  ranges.set(lane(), {0, lanes - 1});
  return simplify(substitute(operand, place(Expr::var(lane()))), ranges);
}

std::optional<Multiply> as_multiply(const For& loop, const Instruction& instruction, const Ranges& ranges) {
  const std::optional<int64_t> begin = loop.begin.as_integer();
  const std::optional<int64_t> end = loop.end.as_integer();
  if (!begin || !end || *begin >= *end) return std::nullopt;
  std::vector<Row> rows;
  for (const Stmt& stmt : loop.body) {
    std::optional<Row> row = as_row(stmt, loop, instruction.sum_type);
    if (!row) return std::nullopt;
    rows.push_back(std::move(*row));
  }
  const auto shares_columns = [&](const Row& row) {
    return row.column == rows[0].column && row.begin == rows[0].begin && row.end == rows[0].end;
  };
  if (rows.empty() || !std::ranges::all_of(rows, shares_columns)) return std::nullopt;

  const Row& first = rows.front();
  Multiply multiply{.instruction = &instruction,
                    .sums = first.sums,
                    .columns = first.end - first.begin,
                    .depth = *end - *begin};
  if (instruction.has_tiles() &&
      (multiply.blocks() > kTilesAlongSide || std::ssize(rows) > kTilesAlongSide * instruction.rows))
    return std::nullopt;
  for (const Row& row : rows) {
    multiply.offsets.push_back(row.first);
    const auto place = [&](const Expr& step) { return Substitution{{loop.var, step + *begin}}; };
    multiply.rows.push_back(
        over_lanes(narrowed(row.row, instruction.row_type), multiply.depth, place, ranges));
  }
  const Expr column = narrowed(first.column, instruction.column_type);
  for (int64_t block = 0; block < multiply.blocks(); ++block) {
    for (int64_t group = 0; group < multiply.groups(); ++group) {
      const int64_t steps = multiply.steps_in(group);
      const auto place = [&](const Expr& number) {
        return Substitution{{first.var, number / steps + (first.begin + (block * instruction.columns))},
                            {loop.var, number % steps + (*begin + (group * instruction.interleave()))}};
      };
      multiply.panels.push_back(over_lanes(column, multiply.columns_in(block) * steps, place, ranges));
    }
  }
  return multiply;
}

bool has_tensorized_loop(const Body& body) {
  bool found = false;
  visit(body, [&](const Stmt& stmt) {
    found = found || (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Tensorized);
  });
  return found;
}

void tensorize(Body& body, const Ranges& ranges, const Target& target) {
  for (Stmt& stmt : body) {
    auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->kind == LoopKind::Tensorized) {
      loop->kind = LoopKind::Serial;
      const Instruction* instruction = target.find_instruction(loop->instruction.str());
      if (std::optional<Multiply> multiply =
              instruction != nullptr ? as_multiply(*loop, *instruction, ranges) : std::nullopt)
        stmt = std::move(*multiply);
    } else if (loop != nullptr) {
      tensorize(loop->body, ranges_inside(*loop, ranges), target);
    } else if (auto* branch = stmt.as<If>()) {
      tensorize(branch->then, ranges_where(branch->condition, true, ranges), target);
      tensorize(branch->otherwise, ranges_where(branch->condition, false, ranges), target);
    } else if (auto* allocation = stmt.as<Allocate>()) {
      tensorize(allocation->body, ranges, target);
    }
  }
}

}  // namespace

void tensorize_loops(Body& body, const Target& target) {
  if (!has_tensorized_loop(body)) return;
  // Unrolling has left constants to fold.
  simplify_stmts(body);
  tensorize(body, {}, target);
}

}  // namespace lw::lower
