#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/read_error.h"
#include "frontend/lang/axis_range.h"
#include "frontend/lang/declarations.h"
#include "frontend/lang/later_stages.h"

namespace lw::lang {

/// The axes in one pair of brackets.
struct Domain {
  std::vector<Axis> axes;
  /// Its points are those at which all these hold.
  std::vector<Expr> conditions;
  /// Ranges from data whose extents are still to be found, from what their axes index.
  std::vector<WrittenRange> unsettled;
};

/// A `sum`, `product`, `max` or `min` over axes.
struct Fold {
  Op op;
  Domain domain;
  Term value;
};

/// Reads the expressions of one declaration, and keeps track of the names that they may use.
/// parse_reductions.cpp has the part about axes and reductions.
class ExpressionParser {
 public:
  /// `variable_kind` is what errors call a variable.
  ExpressionParser(Lexer& lexer, Declarations& declarations, std::string_view variable_kind = "an axis")
      : lexer_(&lexer), declarations_(&declarations), variable_kind_(variable_kind) {}

  /// Names the stage being defined. It may read those of its outputs for which `types` has an entry, and the
  /// later stages that state their types.
  void define(std::vector<Symbol> outputs, std::vector<DType> types, const LaterStages& later);
  /// Reads the name of a new variable.
  Symbol bind_variable(DType type);
  /// Reads `[i < M, j <= i]`. The conditions guard all that is read from then on.
  Domain bind_stage_axes();
  /// Reads `(i <= k < N)`, and adds it to a domain.
  void bind_reduction_axes(Domain& domain);
  /// Gives each range from data the extent of the shortest dimension that its axis indexes in `values`.
  void settle(const Token& start, Domain& domain, std::vector<Expr> values);

  /// Reads the name of a tensor, which may end in numbers, as `S{s - 1}` does.
  Symbol tensor_name(std::string_view what);
  /// Arithmetic on literals and sizes.
  int64_t whole_number();
  /// The same, or a formula of open sizes.
  Expr size();
  /// Each reduction inside becomes a stage of its own.
  Term expression() { return operators(1); }
  [[nodiscard]] bool sees_let() const;
  /// Reads `let a = x, b = y in`. The names hold from then on.
  void bind_let();
  /// Reads a reduction if one starts here.
  std::optional<Fold> fold();
  /// A short reduction in a recurrence, as an expression of its terms. Nothing for any other.
  std::optional<Term> written_out(const Token& start, const Fold& fold);

  DType type();

  /// As Lexer::located, but places the refusal of a read at that read.
  template <typename Action>
  auto located_by_read(const Token& otherwise, Action action) const {
    try {
      return action();
    } catch (const ReadError& error) {
      lexer_->fail_at(place_of(error.load(), otherwise), "{}", error.what());
    } catch (const Error& error) {
      lexer_->fail_at(otherwise, "{}", error.what());
    }
  }

 private:
  Term operators(int least_precedence);
  Term operand();
  Term unary(const OpInfo& operation);
  Term number(std::string_view sign);
  Term variable();
  Term let();
  Expr checked(const Expr& index, const Expr& extent);
  [[nodiscard]] Expr safe_in_slack(const Expr& index) const;
  Term load();
  Term call();
  Term call_defined(const Token& name, const Function& function);
  std::vector<Term> arguments(const Token& name, size_t count);
  [[nodiscard]] const Term* find_local(std::string_view name) const;
  [[nodiscard]] bool is_known(std::string_view name) const;
  const Token& new_name();
  [[nodiscard]] Token place_of(const Expr& load, const Token& otherwise) const;

  WrittenRange range();
  Expr bound(bool is_one_more);
  void bind(const AxisRange& range, Domain& domain);
  Term hoist(const Token& start, const Fold& fold);
  [[nodiscard]] std::optional<Op> fold_ahead() const;

  Lexer* lexer_;
  Declarations* declarations_;
  std::string_view variable_kind_;
  const LaterStages* later_ = nullptr;
  std::vector<Symbol> outputs_;
  std::vector<DType> output_types_;
  Sizes output_sizes_;
  /// Variables, parameters, and what `let` has named.
  std::vector<std::pair<std::string, Term>> locals_;
  /// A function's body sees only the locals from here on, and only the functions that stand before it.
  size_t first_visible_ = 0;
  size_t visible_functions_end_ = SIZE_MAX;
  std::vector<Axis> axes_;
  /// The conditions of the selects and ranges around the present position.
  std::vector<Expr> guards_;
  /// The ranges around it that are not settled.
  size_t unsettled_ = 0;
  int nesting_ = 0;
  int reductions_around_ = 0;
  int hoisted_ = 0;
};

bool is_built_in_function(std::string_view name);

}  // namespace lw::lang
