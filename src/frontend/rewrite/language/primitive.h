#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "compiler/ir/expr.h"
#include "compiler/schedule/loop_kind.h"

namespace lw::rise {

enum class Primitive : std::uint8_t {
  // Leaves.
  Variable,
  Input,
  /// A size, or a whole number, as a number.
  Size,
  /// Any other number, or nested lists of them.
  Table,
  /// Only in a rule: `?name`, applied to its children.
  Metavariable,

  Map,
  MapSeq,
  MapSeqUnroll,
  MapPar,
  MapVec,
  Reduce,
  ReduceSeq,
  ReduceSeqUnroll,
  Generate,
  Let,
  ToMem,
  Copy,

  Split,
  Join,
  Transpose,
  Zip,
  Unzip,
  MakePair,
  Fst,
  Snd,
  Idx,
  Slide,
  PadClamp,
  PadCst,
  AsVector,
  AsScalar,
  VectorFromScalar,
  IndexAsNumber,

  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  Neg,
  Abs,
  Sqrt,
  Exp,
  Log,
  Tanh,
};

/// A primitive takes its sizes and then its children.
struct PrimitiveInfo {
  Primitive primitive;
  std::string_view name;
  size_t sizes = 0;
  size_t children = 0;
  /// If not 0, the first child is the body of a function with this many parameters.
  size_t binders = 0;
  std::optional<Op> arithmetic;
};

inline constexpr size_t kMostChildren = 3;

const PrimitiveInfo& info(Primitive primitive);
/// Null if there is none of that name.
const PrimitiveInfo* find_primitive(std::string_view name);

/// How many more variables are bound in a child than around it.
inline size_t binders_in(Primitive primitive, size_t child) {
  return child == 0 ? info(primitive).binders : 0;
}

inline bool is_map(Primitive p) { return p >= Primitive::Map && p <= Primitive::MapVec; }
inline bool is_fold(Primitive p) { return p >= Primitive::Reduce && p <= Primitive::ReduceSeqUnroll; }
/// These run over their last child.
inline bool is_loop(Primitive p) { return is_map(p) || is_fold(p); }
/// Whether it does work of its own, rather than only say where elements are.
inline bool does_work(Primitive p) { return is_fold(p) || p == Primitive::Copy || p >= Primitive::Add; }
LoopKind loop_kind(Primitive primitive);

}  // namespace lw::rise
