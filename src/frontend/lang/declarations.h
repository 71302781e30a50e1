#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/open_sizes.h"
#include "frontend/lang/term.h"
#include "support/base/lexer.h"

namespace lw::lang {

inline constexpr size_t kMaxTensors = 2000;
/// Of an input's dimensions, and of the axes around any expression.
inline constexpr size_t kMaxRank = 64;

/// A function of the user's. Each call reads its body anew.
struct Function {
  std::vector<std::string> parameters;
  /// Where its body starts among the tokens.
  size_t body;
};

/// The names that stand for values.
struct Definitions {
  /// Constants, or formulas of open sizes.
  std::map<std::string, Expr, std::less<>> sizes;
  std::map<std::string, Term, std::less<>> constants;
  std::map<std::string, Function, std::less<>> functions;

  [[nodiscard]] bool has_value(std::string_view name) const {
    return sizes.contains(name) || constants.contains(name);
  }
};

/// A stage as the text gives it.
struct WrittenStage {
  Stage stage;
  /// Nothing means row-major.
  std::optional<Shape> strides;
  /// Those of its results that are marked `output`.
  std::vector<Symbol> outputs;
  /// Whether it is a reduction out of a larger expression, whose axes it has taken.
  bool is_hoisted = false;
};

/// What a kernel text has declared so far. Errors carry no position.
class Declarations {
 public:
  Definitions names;
  /// Without the stages of a system that is not yet whole.
  Computation computation;
  /// Whether reads are checked. They are not while only the names and types of a kernel are wanted.
  bool checks_reads = true;
  /// What must hold of the open sizes.
  std::vector<Expr> assumptions;
  /// Where the reads stand that may yet be refused.
  std::vector<std::pair<Expr, Token>> places_of_reads;

  // Each validates what it adds, so that a fault can be placed at its line.

  void add_input(Symbol name, DType type, const Sizes& sizes, Role role, const std::optional<Shape>& strides);
  /// A stage that reads later ones waits, with those that read it, until they are all there.
  void add_stage(WrittenStage written);
  void check(const Stage& stage, const std::optional<Shape>& strides = std::nullopt) const;

  /// An input, or a result of any stage so far. It lasts until the next is added.
  [[nodiscard]] const Tensor* find(Symbol name) const;
  [[nodiscard]] Sizes sizes_of(Symbol name) const;
  /// Whether it reads a stage that is still to come, or one that waits for such a stage.
  [[nodiscard]] bool is_cyclic(const Stage& stage) const;
  /// The tensors that have been read, but not yet defined.
  [[nodiscard]] const std::vector<Symbol>& awaited() const { return awaited_; }

  // Nested definitions can double the size of a kernel at each level, so these two have limits.

  void count_copy(const Term& term, int64_t copies = 1);
  void count_tokens_read_again(size_t tokens);

 private:
  void append(WrittenStage written);
  void close_system();
  void check(std::span<const WrittenStage> system) const;

  std::vector<WrittenStage> waiting_;
  /// Their results.
  Computation waiting_tensors_;
  std::vector<Symbol> awaited_;
  int64_t copied_nodes_ = 0;
  size_t tokens_read_again_ = 0;
};

}  // namespace lw::lang
