#pragma once

#include <map>
#include <vector>

#include "frontend/rewrite/language/term.h"

namespace lw::rise {

/// A number or an index; or else the elements of an array, a vector or a pair.
struct Datum {
  Scalar number;
  std::vector<Datum> items;

  friend bool operator==(const Datum&, const Datum&) = default;
};

/// The meaning of a closed term, evaluated plainly and slowly. Every length must be whole at `sizes`.
Datum interpret(const Term& term, const SizeValues& sizes, const std::map<Symbol, Datum>& inputs);

}  // namespace lw::rise
