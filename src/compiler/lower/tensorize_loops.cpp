// Turns a tensorized loop, with the tile inside it, into one statement of matrix instructions. A loop that
// does not have that form, or whose instruction the target lacks, becomes serial and so keeps its plain
// meaning.
//
//   tensorized k in 0 .. 2:                                     =>  vpmaddwd over 8 columns and 2 steps:
//     vector j in 0 .. 8: S[j] += i32(A[k]) * i32(B[2 j + k])         columns B[%lane]
//     vector j in 0 .. 8: S[8 + j] += i32(A[9 + k]) * i32(...)        S[0] += A[%lane] * columns
//                                                                     S[8] += A[%lane + 9] * columns
//
// Scaled products go into sums of integers. Neighbouring loops that have the same scales share those:
//
//   tensorized k in 0 .. 4: S[j] += f32(a[k] * b[j, k]) * s[j]  =>  P = 0
//   tensorized k in 4 .. 8: S[j] += f32(a[k] * b[j, k]) * s[j]      two instructions add to P
//                                                                   S[j] += f32(P[j]) * s[j]

#include <algorithm>

#include "compiler/ir/contraction.h"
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

/// At least the largest magnitude of an operand.
int64_t magnitude_of(const Expr& operand) {
  const std::optional<int64_t> constant = operand.args().size() == 2 && operand.arg(1).op() == Op::Const
                                              ? std::optional(operand.arg(1).value().integer())
                                              : std::nullopt;
  if (operand.op() == Op::BitAnd && constant >= 0) return *constant;
  return std::max(Scalar::highest(operand.type()).integer(), -Scalar::lowest(operand.type()).integer());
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
  /// If the term is a scaled product, of which `row` and `column` are the factors.
  std::optional<ScaledProduct> scaled;

  [[nodiscard]] bool scales_like(const Row& other) const {
    return scaled && other.scaled && scaled->scale == other.scaled->scale &&
           scaled->offset == other.scaled->offset &&
           std::tie(sums, first, var, begin, end) ==
               std::tie(other.sums, other.first, other.var, other.begin, other.end);
  }
};

std::optional<Row> as_row(const Stmt& stmt, const For& depth, DType type) {
  const For* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind != LoopKind::Vector || loop->body.size() != 1) return std::nullopt;
  const Store* store = loop->body.front().as<Store>();
  const std::optional<int64_t> begin = loop->begin.as_integer();
  const std::optional<int64_t> end = loop->end.as_integer();
  if (store == nullptr || !begin || !end) return std::nullopt;
  const auto& [buffer, offset, value] = store->items.front();
  if (value.op() != Op::Add || value.arg(0) != Expr::load(buffer, value.type(), {offset}) ||
      value.arg(1).op() != Op::Mul || Linear::of(offset).slope(loop->var) != 1 || mentions(offset, depth.var))
    return std::nullopt;
  const std::optional<ScaledProduct> scaled = as_scaled_product(value.arg(1));
  const Expr& term = scaled ? scaled->product : value.arg(1);
  if (term.type() != type || (scaled && scaled->scaling_mentions(depth.var))) return std::nullopt;
  // An instruction loads all its operands, even those that a select would hold back.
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
             *end,
             scaled};
}

/// `place` gives the loops' variables for a lane.
Expr over_lanes(const Expr& operand, int64_t lanes, const std::function<Substitution(const Expr&)>& place,
                Ranges ranges) {
  ranges.set(lane(), {0, lanes - 1});
  return simplify(substitute(operand, place(Expr::var(lane()))), ranges);
}

/// A tensorized loop as a statement, and the rows that it had.
struct Tile {
  Multiply multiply;
  std::vector<Row> rows;
};

std::optional<Tile> as_tile(const For& loop, const Instruction& instruction, const Ranges& ranges) {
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
    return row.scaled.has_value() == rows[0].scaled.has_value() && row.column == rows[0].column &&
           row.begin == rows[0].begin && row.end == rows[0].end;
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
  if (instruction.saturates_pairs) {
    const int64_t largest = magnitude_of(std::ranges::max(multiply.rows, {}, magnitude_of)) *
                            magnitude_of(std::ranges::max(multiply.panels, {}, magnitude_of));
    multiply.fitting_pairs = std::max<int64_t>(INT16_MAX / std::max<int64_t>(2 * largest, 1), 1);
  }
  return Tile{std::move(multiply), std::move(rows)};
}

bool has_tensorized_loop(const Body& body) {
  bool found = false;
  visit(body, [&](const Stmt& stmt) {
    found = found || (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Tensorized);
  });
  return found;
}

/// The tiles all have the same scales.
Stmt with_integer_sums(std::vector<Tile> tiles, std::vector<Buffer>& buffers) {
  const std::vector<Row>& rows = tiles.front().rows;
  const Symbol integers = rows.front().sums.dot("%integers");
  const int64_t columns = tiles.front().multiply.columns;
  auto buffer = std::ranges::find(buffers, integers, &Buffer::name);
  if (buffer == buffers.end())
    buffer = buffers.insert(buffer, {integers, DType::I32, 0, Buffer::Place::Stack});
  buffer->elements = std::max(buffer->elements, std::ssize(rows) * columns);

  Body multiplying;
  int64_t terms = 0;
  for (Tile& tile : tiles) {
    terms += tile.multiply.depth;
    tile.multiply.sums = integers;
    for (int64_t row = 0; Expr & offset : tile.multiply.offsets) offset = row++ * columns;
    multiplying.emplace_back(std::move(tile.multiply));
  }
  Body body;
  for (int64_t start = 0; const Row& row : rows) {
    const Expr column = Expr::var(row.var) - row.begin;
    const auto store = [&](Symbol to, const Expr& offset, const Expr& value) {
      return For{row.var, row.begin, row.end, LoopKind::Vector, {Store{{{to, offset, value}}}}};
    };
    const Expr place = column + std::exchange(start, start + columns);
    body.emplace_back(store(integers, place, constant(DType::I32, 0)));
    const ScaledProduct& scaled = row.scaled.value();
    Expr sum = Expr::cast(DType::F32, Expr::load(integers, DType::I32, {place}));
    if (scaled.offset) sum = sum + *scaled.offset * constant(DType::F32, static_cast<double>(terms));
    const Expr total = row.first + column;
    multiplying.emplace_back(
        store(row.sums, total, Expr::load(row.sums, DType::F32, {total}) + sum * scaled.scale));
  }
  append(body, std::move(multiplying));
  return Allocate{integers, true, std::move(body)};
}

void tensorize(Body& body, const Ranges& ranges, const Target& target, std::vector<Buffer>& buffers) {
  // More products of 8 bits might overflow their sums.
  constexpr size_t kMostTilesTogether = 256;
  std::vector<Tile> scaled;
  for (Stmt& stmt : std::exchange(body, {})) {
    auto* loop = stmt.as<For>();
    std::optional<Tile> tile;
    if (loop != nullptr && loop->kind == LoopKind::Tensorized) {
      loop->kind = LoopKind::Serial;
      if (const Instruction* instruction = target.find_instruction(loop->instruction.str()))
        tile = as_tile(*loop, *instruction, ranges);
    } else if (loop != nullptr) {
      tensorize(loop->body, ranges_inside(*loop, ranges), target, buffers);
    } else if (auto* branch = stmt.as<If>()) {
      tensorize(branch->then, ranges_where(branch->condition, true, ranges), target, buffers);
      tensorize(branch->otherwise, ranges_where(branch->condition, false, ranges), target, buffers);
    } else if (auto* allocation = stmt.as<Allocate>()) {
      tensorize(allocation->body, ranges, target, buffers);
    }
    if (!scaled.empty() && (!tile || scaled.size() == kMostTilesTogether ||
                            !std::ranges::equal(tile->rows, scaled.front().rows, &Row::scales_like)))
      body.push_back(with_integer_sums(std::exchange(scaled, {}), buffers));
    if (tile && tile->rows.front().scaled) {
      scaled.push_back(std::move(*tile));
    } else {
      body.push_back(tile ? Stmt(std::move(tile->multiply)) : std::move(stmt));
    }
  }
  if (!scaled.empty()) body.push_back(with_integer_sums(std::move(scaled), buffers));
}

}  // namespace

void tensorize_loops(Body& body, const Target& target, std::vector<Buffer>& buffers) {
  if (!has_tensorized_loop(body)) return;
  // Unrolling has left constants to fold.
  simplify_stmts(body);
  tensorize(body, {}, target, buffers);
}

}  // namespace lw::lower
