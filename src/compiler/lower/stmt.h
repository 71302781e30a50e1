#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "compiler/ir/expr.h"
#include "compiler/schedule/loop_kind.h"
#include "compiler/target/instructions.h"
#include "support/base/arithmetic.h"

namespace lw::lower {

struct Stmt;
using Body = std::vector<Stmt>;

/// Whether a loop is a recurrence's innermost, tiles aside, and how it then runs.
enum class Sweep : std::uint8_t { No, Serial, InVectors };

/// Runs `body` for `var` in [begin, end), which may be empty.
struct For {
  Symbol var;
  Expr begin;
  Expr end;
  LoopKind kind;
  Body body;
  /// A loop over blocks or threads starts at 0, and its variable is the block's or thread's number / stride %
  /// end.
  int64_t stride = 1;
  /// The name of a tensorized loop's instruction.
  Symbol instruction;
  /// Such a loop is of the kind Serial, since its bounds need not be constants.
  Sweep sweep = Sweep::No;
};

struct If {
  Expr condition;
  Body then;
  Body otherwise;
};

/// Gives a buffer fresh, undefined contents for the length of `body`.
struct Allocate {
  Symbol buffer;
  /// Accumulators, which stay in registers if every offset becomes a constant.
  bool is_register_tile;
  Body body;
};

/// Evaluates every value, then stores them all, so that a tuple can be updated from its old self.
/// With several lanes it is a vector operation, in which the variable `lane()` counts from 0.
struct Store {
  struct Item {
    Symbol buffer;
    Expr offset;
    Expr value;
  };
  std::vector<Item> items;
  int lanes = 1;
};

/// Adds a matrix product to a tile of sums, with as many of one instruction as cover the tile. The operands
/// have the instruction's types, and are vectors over `lane()`.
struct Multiply {
  const Instruction* instruction;
  Symbol sums;
  /// For each row, where its sums start. They are contiguous.
  std::vector<Expr> offsets;
  int64_t columns;
  /// At most the instruction's.
  int64_t depth;
  /// For each row, with a lane for each step of the depth.
  std::vector<Expr> rows;
  /// For each block of the instruction's columns, and in it for each group of interleaved steps. The lanes
  /// run over the group's steps for one column, and then for the next.
  std::vector<Expr> panels;
  /// For an instruction that adds pairs in 16 bits: how many such statements' pairs can be added up in 16
  /// bits.
  int64_t fitting_pairs = 1;

  [[nodiscard]] int64_t blocks() const { return ceil_div(columns, instruction->columns); }
  [[nodiscard]] int64_t groups() const { return ceil_div(depth, instruction->interleave()); }
  // The last of each may be smaller.
  [[nodiscard]] int64_t columns_in(int64_t block) const {
    return std::min(instruction->columns, columns - (block * instruction->columns));
  }
  [[nodiscard]] int64_t steps_in(int64_t group) const {
    return std::min(instruction->interleave(), depth - (group * instruction->interleave()));
  }
};

/// A hint with no effect on values; the offset may lie outside the buffer.
struct Prefetch {
  Symbol buffer;
  Expr offset;
};

/// One kernel of a GPU. Every thread of every block runs `body`, and the next launch waits for them all.
struct Launch {
  int64_t blocks;
  int64_t threads;
  Body body;
};

/// Waits for all the threads of the block, whose writes to shared memory can then be read.
struct Barrier {};

struct Stmt : std::variant<For, If, Allocate, Store, Multiply, Prefetch, Launch, Barrier> {
  using variant::variant;

  template <typename Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(this);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

/// The lane number in a vector Store. Kernel and schedule text cannot spell it.
Symbol lane();
/// The thread's number in a Launch's block.
Symbol thread_number();

/// The bodies directly inside a statement.
std::vector<Body*> bodies_of(Stmt& stmt);
std::vector<const Body*> bodies_of(const Stmt& stmt);

/// The expressions that a statement itself holds, without those in its bodies.
std::vector<Expr*> exprs_of(Stmt& stmt);

/// Calls `visitor` on every statement, parents first.
void visit(const Body& body, const std::function<void(const Stmt&)>& visitor);

/// Replaces every expression, at any depth.
void map_exprs(Body& body, const std::function<Expr(const Expr&)>& change);

/// Replaces each statement, children first, by what `rule` makes of it.
void rewrite(Body& body, const std::function<Body(Stmt)>& rule);

void append(Body& body, Body more);

/// A body of one statement, without the deep copy that a braced list makes.
Body just(Stmt stmt);
/// `body`, under an `if` unless there is no condition.
Body only_if(const std::optional<Expr>& condition, Body body);

}  // namespace lw::lower
