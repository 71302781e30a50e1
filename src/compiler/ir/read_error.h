#pragma once

#include <string>
#include <utility>

#include "compiler/ir/expr.h"
#include "support/base/error.h"

namespace lw::inline ir {

/// How `validate` refuses one read, so that a parser can point at it.
class ReadError : public Error {
 public:
  ReadError(Expr load, const std::string& message) : Error(message), load_(std::move(load)) {}

  /// The very node that the stage holds.
  [[nodiscard]] const Expr& load() const { return load_; }

 private:
  Expr load_;
};

}  // namespace lw::inline ir
