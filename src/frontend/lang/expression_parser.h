#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/read_error.h"
#include "frontend/lang/declarations.h"
#include "frontend/lang/term.h"
#include "support/base/lexer.h"

namespace lw::lang {

/// A `sum`, `product`, `max` or `min` over axes.
struct Fold {
  Op op;
  std::vector<Axis> axes;
  Term value;
};

/// Reads the expressions of one declaration, and keeps track of the names that they may use.
class ExpressionParser {
 public:
  /// `variable_kind` is what errors call a variable.
  ExpressionParser(Lexer& lexer, Declarations& declarations, std::string_view variable_kind = "an axis")
      : lexer_(&lexer), declarations_(&declarations), variable_kind_(variable_kind) {}

  /// Names the stage being defined. It may read those of its outputs for which `types` has an entry.
  void define(std::vector<Symbol> outputs, std::vector<DType> types);
  /// Reads the name of a new variable.
  Symbol bind_variable(DType type);
  /// Reads `i < M, j < N` between brackets.
  std::vector<Axis> bind_axes(std::string_view open, std::string_view close);

  /// Arithmetic on literals and sizes.
  int64_t whole_number();
  /// Each reduction inside becomes a stage of its own.
  Term expression() { return operators(1); }
  /// Reads a reduction if one starts here.
  std::optional<Fold> fold();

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
  Term load();
  Term call();
  Term hoist(const Token& start, const Fold& fold);
  [[nodiscard]] std::optional<Op> fold_ahead() const;
  [[nodiscard]] const Expr* find_variable(std::string_view name) const;
  [[nodiscard]] Token place_of(const Expr& load, const Token& otherwise) const;

  Lexer* lexer_;
  Declarations* declarations_;
  std::string_view variable_kind_;
  std::vector<Symbol> outputs_;
  std::vector<DType> output_types_;
  size_t output_rank_ = 0;
  std::vector<std::pair<Expr, Token>> reads_;
  std::vector<Expr> variables_;
  std::vector<Axis> axes_;
  /// The conditions of the selects around the present position.
  std::vector<Expr> guards_;
  int nesting_ = 0;
  int hoisted_ = 0;
};

}  // namespace lw::lang
