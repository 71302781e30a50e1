#include "rewrite/language/primitive.h"

#include <algorithm>
#include <array>

namespace lw::rise {
namespace {

using enum Primitive;

constexpr auto kPrimitives = std::to_array<PrimitiveInfo>({
    {Variable},
    {Input},
    {Size},
    {Table},
    {Metavariable},
    {Map, "map", 0, 2, 1},
    {MapSeq, "mapSeq", 0, 2, 1},
    {MapSeqUnroll, "mapSeqUnroll", 0, 2, 1},
    {MapPar, "mapPar", 0, 2, 1},
    {MapVec, "mapVec", 0, 2, 1},
    {Reduce, "reduce", 0, 3, 2},
    {ReduceSeq, "reduceSeq", 0, 3, 2},
    {ReduceSeqUnroll, "reduceSeqUnroll", 0, 3, 2},
    {Generate, "generate", 1, 1, 1},
    {Let, "let", 0, 2, 1},
    {ToMem, "toMem", 0, 1},
    {Copy, "copy", 0, 1},
    {Split, "split", 1, 1},
    {Join, "join", 0, 1},
    {Transpose, "transpose", 0, 1},
    {Zip, "zip", 0, 2},
    {Unzip, "unzip", 0, 1},
    {MakePair, "makePair", 0, 2},
    {Fst, "fst", 0, 1},
    {Snd, "snd", 0, 1},
    {Idx, "idx", 0, 2},
    {Slide, "slide", 2, 1},
    {PadClamp, "padClamp", 2, 1},
    {PadCst, "padCst", 2, 2},
    {AsVector, "asVector", 1, 1},
    {AsScalar, "asScalar", 0, 1},
    {VectorFromScalar, "vectorFromScalar", 1, 1},
    {IndexAsNumber, "indexAsNumber", 0, 1},
    {Add, "add", 0, 2, 0, Op::Add},
    {Sub, "sub", 0, 2, 0, Op::Sub},
    {Mul, "mul", 0, 2, 0, Op::Mul},
    {Div, "div", 0, 2, 0, Op::Div},
    {Min, "min", 0, 2, 0, Op::Min},
    {Max, "max", 0, 2, 0, Op::Max},
    {Neg, "neg", 0, 1, 0, Op::Neg},
    {Abs, "abs", 0, 1, 0, Op::Abs},
    {Sqrt, "sqrt", 0, 1, 0, Op::Sqrt},
    {Exp, "exp", 0, 1, 0, Op::Exp},
    {Log, "log", 0, 1, 0, Op::Log},
    {Tanh, "tanh", 0, 1, 0, Op::Tanh},
});

static_assert(std::ranges::is_sorted(kPrimitives, {}, &PrimitiveInfo::primitive) &&
              kPrimitives.size() == static_cast<size_t>(Tanh) + 1);

}  // namespace

const PrimitiveInfo& info(Primitive primitive) { return kPrimitives[static_cast<size_t>(primitive)]; }

const PrimitiveInfo* find_primitive(std::string_view name) {
  const auto* found = std::ranges::find(kPrimitives, name, &PrimitiveInfo::name);
  return name.empty() || found == kPrimitives.end() ? nullptr : found;
}

LoopKind loop_kind(Primitive primitive) {
  switch (primitive) {
    case MapPar: return LoopKind::Parallel;
    case MapVec: return LoopKind::Vector;
    case MapSeqUnroll:
    case ReduceSeqUnroll: return LoopKind::Unrolled;
    default: return LoopKind::Serial;
  }
}

}  // namespace lw::rise
