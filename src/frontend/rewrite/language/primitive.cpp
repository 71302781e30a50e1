#include "frontend/rewrite/language/primitive.h"

#include <algorithm>
#include <array>

namespace lw::rise {
namespace {

constexpr auto kPrimitives = std::to_array<PrimitiveInfo>({
    {Primitive::Variable},
    {Primitive::Input},
    {Primitive::Size},
    {Primitive::Table},
    {Primitive::Metavariable},
    {Primitive::Map, "map", 0, 2, 1},
    {Primitive::MapSeq, "mapSeq", 0, 2, 1},
    {Primitive::MapSeqUnroll, "mapSeqUnroll", 0, 2, 1},
    {Primitive::MapPar, "mapPar", 0, 2, 1},
    {Primitive::MapVec, "mapVec", 0, 2, 1},
    {Primitive::Reduce, "reduce", 0, 3, 2},
    {Primitive::ReduceSeq, "reduceSeq", 0, 3, 2},
    {Primitive::ReduceSeqUnroll, "reduceSeqUnroll", 0, 3, 2},
    {Primitive::Generate, "generate", 1, 1, 1},
    {Primitive::Let, "let", 0, 2, 1},
    {Primitive::ToMem, "toMem", 0, 1},
    {Primitive::Copy, "copy", 0, 1},
    {Primitive::Split, "split", 1, 1},
    {Primitive::Join, "join", 0, 1},
    {Primitive::Transpose, "transpose", 0, 1},
    {Primitive::Zip, "zip", 0, 2},
    {Primitive::Unzip, "unzip", 0, 1},
    {Primitive::MakePair, "makePair", 0, 2},
    {Primitive::Fst, "fst", 0, 1},
    {Primitive::Snd, "snd", 0, 1},
    {Primitive::Idx, "idx", 0, 2},
    {Primitive::Slide, "slide", 2, 1},
    {Primitive::PadClamp, "padClamp", 2, 1},
    {Primitive::PadCst, "padCst", 2, 2},
    {Primitive::AsVector, "asVector", 1, 1},
    {Primitive::AsScalar, "asScalar", 0, 1},
    {Primitive::VectorFromScalar, "vectorFromScalar", 1, 1},
    {Primitive::IndexAsNumber, "indexAsNumber", 0, 1},
    {Primitive::Add, "add", 0, 2, 0, Op::Add},
    {Primitive::Sub, "sub", 0, 2, 0, Op::Sub},
    {Primitive::Mul, "mul", 0, 2, 0, Op::Mul},
    {Primitive::Div, "div", 0, 2, 0, Op::Div},
    {Primitive::Min, "min", 0, 2, 0, Op::Min},
    {Primitive::Max, "max", 0, 2, 0, Op::Max},
    {Primitive::Neg, "neg", 0, 1, 0, Op::Neg},
    {Primitive::Abs, "abs", 0, 1, 0, Op::Abs},
    {Primitive::Sqrt, "sqrt", 0, 1, 0, Op::Sqrt},
    {Primitive::Exp, "exp", 0, 1, 0, Op::Exp},
    {Primitive::Log, "log", 0, 1, 0, Op::Log},
    {Primitive::Tanh, "tanh", 0, 1, 0, Op::Tanh},
});

static_assert(std::ranges::is_sorted(kPrimitives, {}, &PrimitiveInfo::primitive) &&
              kPrimitives.size() == static_cast<size_t>(Primitive::Tanh) + 1);

}  // namespace

const PrimitiveInfo& info(Primitive primitive) { return kPrimitives[static_cast<size_t>(primitive)]; }

const PrimitiveInfo* find_primitive(std::string_view name) {
  const auto* found = std::ranges::find(kPrimitives, name, &PrimitiveInfo::name);
  return name.empty() || found == kPrimitives.end() ? nullptr : found;
}

LoopKind loop_kind(Primitive primitive) {
  switch (primitive) {
    case Primitive::MapPar: return LoopKind::Parallel;
    case Primitive::MapVec: return LoopKind::Vector;
    case Primitive::MapSeqUnroll:
    case Primitive::ReduceSeqUnroll: return LoopKind::Unrolled;
    default: return LoopKind::Serial;
  }
}

}  // namespace lw::rise
