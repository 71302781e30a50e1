#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/ir/ranges.h"

namespace lw::codegen {

/// The C names of a kernel's variables and buffers. None is a keyword, or holds anything but letters, digits
/// and `_`.
class CNames {
 public:
  const std::string& variable(Symbol name) { return coin(variables_, "i_", name); }
  const std::string& buffer(Symbol name) { return coin(buffers_, "t_", name); }
  /// Lets a variable stand for some C text.
  void define(Symbol name, std::string text) { variables_[name] = std::move(text); }

 private:
  const std::string& coin(std::map<Symbol, std::string>& known, std::string_view prefix, Symbol name);

  std::map<Symbol, std::string> variables_;
  std::map<Symbol, std::string> buffers_;
  std::set<std::string> taken_;
};

/// A GPU's registers have 32 bits, so an index is an `int` wherever its range allows.
bool fits_int(Interval values);

/// A scalar expression over flat buffers, as C. `ranges` holds the variables of the loops around it.
/// One that checks an index needs a pointer named `fault`.
std::string print_expr(const Expr& expr, const Ranges& ranges, CNames& names);

}  // namespace lw::codegen
