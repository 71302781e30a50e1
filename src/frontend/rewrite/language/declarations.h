#pragma once

#include <vector>

#include "compiler/ir/computation.h"
#include "frontend/rewrite/language/type.h"

namespace lw::rise {

/// What a term's names stand for.
struct Declarations {
  struct Input {
    Symbol name;
    Type type;
    Role role;
  };
  struct Hole {
    Symbol name;
    std::vector<int64_t> values;
  };
  /// `left op right`, for Op::Eq, Ne, Lt or Le.
  struct Constraint {
    Size left;
    Op op;
    Size right;
  };

  /// The type of every number.
  DType number = DType::F32;
  SizeValues sizes;
  std::vector<Hole> holes;
  std::vector<Constraint> constraints;
  std::vector<Input> inputs;
  Symbol output;
};

}  // namespace lw::rise
