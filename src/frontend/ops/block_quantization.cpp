#include "frontend/ops/block_quantization.h"
#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// Matrix instructions add the products of this many neighbouring bytes.
constexpr int64_t kBytesInWord = 4;
constexpr double kLargestInteger = 127;

Expr in_floats(const Expr& value) { return Expr::cast(DType::F32, value); }

/// The axes of a tensor of blocks, and apart from them the one along a block.
std::pair<std::vector<Axis>, Axis> axes_of_blocks(const TensorType& x) {
  std::vector<Axis> axes = axes_over(x);
  Axis within = axes.back();
  axes.pop_back();
  return {std::move(axes), std::move(within)};
}

TensorType one_for_each_block(const TensorType& x) {
  return TensorType::of(DType::F32, part(x.sizes(), 0, x.shape.size() - 1));
}

/// The loads of a product's weights.
struct WeightOperands {
  WeightOperands(Computation& computation, const BlockWeights& weights, const Axis& block)
      : column{"n", weights.bytes.shape[0]},
        bytes(add_operand(computation, weights.bytes)),
        scale(in_floats(read_broadcast(add_operand(computation, weights.scales), {column, block}))),
        zero_point(
            in_floats(read_broadcast(add_operand(computation, weights.zero_points), {column, block}))) {}

  Axis column;
  Tensor bytes;
  Expr scale;
  Expr zero_point;
};

}  // namespace

Expr field_of(const Expr& byte, const Expr& position, int64_t bits) {
  if (bits == 8) return byte;
  const Expr shifted = Expr::make(Op::ShiftRight, {byte, Expr::cast(DType::U8, position * bits)});
  return Expr::make(Op::BitAnd, {shifted, constant(DType::U8, (1 << bits) - 1)});
}

Computation unpack_fields(const TensorType& bytes, int64_t bits, int64_t count) {
  Computation computation;
  const size_t last = bytes.shape.size() - 1;
  const std::vector<Axis> axes = axes_over(replaced(bytes.shape, last, count));
  const Expr index = axes.back().var();
  const Expr byte = add_operand(computation, bytes)(replaced(vars_of(axes), last, index / (8 / bits)));
  computation.add_map("y", axes, field_of(byte, index % (8 / bits), bits));
  return computation;
}

Computation pack_fields(const TensorType& fields, int64_t bits) {
  Computation computation;
  const size_t last = fields.shape.size() - 1;
  const int64_t per_byte = 8 / bits;
  const std::vector<Axis> axes = axes_over(replaced(fields.shape, last, fields.shape[last] / per_byte));
  const Tensor source = add_operand(computation, fields);
  Expr byte = constant(DType::I32, 0);
  for (int64_t position = 0; position < per_byte; ++position) {
    const Expr field =
        Expr::cast(DType::I32, source(replaced(vars_of(axes), last, axes[last].var() * per_byte + position)));
    byte = byte +
           (field - like(field, Scalar::lowest(fields.type).real())) * like(field, 1 << (position * bits));
  }
  computation.add_map("y", axes, Expr::cast(DType::U8, byte));
  return computation;
}

Computation multiply_by_blocks(const TensorType& x, const BlockWeights& weights) {
  Computation computation;
  const std::vector<Axis> blocks = axes_of_blocks(x).first;
  const Tensor source = add_operand(computation, x);
  const WeightOperands operands(computation, weights, blocks.back());
  const Axis byte{"byte", weights.bytes.shape[2]};
  const Axis field{"field", weights.per_byte()};
  const Expr stored = operands.bytes({operands.column.var(), blocks.back().var(), byte.var()});
  const Expr weight =
      (in_floats(field_of(stored, field.var(), weights.bits)) - operands.zero_point) * operands.scale;
  const Expr element = source(joined(vars_of(blocks), {byte.var() * field.extent + field.var()}));
  add_fold(computation, "y", replaced(blocks, blocks.size() - 1, operands.column), Op::Add,
           {blocks.back(), byte, field}, element * Expr::cast(x.type, weight));
  return computation;
}

Computation block_steps(const TensorType& x) {
  Computation computation;
  const auto [blocks, within] = axes_of_blocks(x);
  const Expr element = add_operand(computation, x)(joined(vars_of(blocks), {within.var()}));
  const Tensor largest =
      add_fold(computation, "largest", blocks, Op::Max, {within}, Expr::make(Op::Abs, {element}));
  computation.add_map("y", blocks, largest(vars_of(blocks)) / like(element, kLargestInteger));
  return computation;
}

Computation round_blocks(const TensorType& x, int64_t per_byte) {
  Computation computation;
  const auto [blocks, within] = axes_of_blocks(x);
  const int64_t in_word = kBytesInWord * per_byte;
  const Expr at = within.var();
  const Expr from = per_byte == 1
                        ? at
                        : at / in_word * in_word + at % kBytesInWord * per_byte + at % in_word / kBytesInWord;
  const Expr element = add_operand(computation, x)(joined(vars_of(blocks), {from}));
  const Expr step = add_operand(computation, one_for_each_block(x))(vars_of(blocks));
  const Expr inverse = like(step, 1) / maximum(step, like(step, std::numeric_limits<float>::min()));
  computation.add_map("y", joined(blocks, {within}),
                      Expr::cast(DType::I8, Expr::make(Op::Round, {element * inverse})));
  return computation;
}

Computation block_means(const TensorType& integers) {
  Computation computation;
  const auto [blocks, within] = axes_of_blocks(integers);
  const Expr element = add_operand(computation, integers)(joined(vars_of(blocks), {within.var()}));
  const Tensor sum = add_fold(computation, "sum", blocks, Op::Add, {within}, Expr::cast(DType::I32, element));
  computation.add_map(
      "y", blocks,
      in_floats(sum(vars_of(blocks))) * constant(DType::F32, 1 / static_cast<double>(within.extent)));
  return computation;
}

Computation multiply_rounded_by_blocks(const TensorType& integers, const BlockWeights& given) {
  Computation computation;
  std::vector<Axis> rows = axes_of_blocks(integers).first;
  const Axis block{"block", given.bytes.shape[1]};
  const Axis part{"part", rows.back().extent / block.extent};
  const Axis word{"word", given.bytes.shape[2] / part.extent};
  const Axis field{"field", given.per_byte()};
  const Axis byte{"byte", kBytesInWord};
  rows.pop_back();
  const std::vector<Expr> own_block = joined(vars_of(rows), {block.var() * part.extent + part.var()});
  const Expr element = add_operand(computation, integers)(
      joined(own_block, {(word.var() * field.extent + field.var()) * byte.extent + byte.var()}));
  const Expr step = add_operand(computation, one_for_each_block(integers))(own_block);
  const Expr mean = add_operand(computation, one_for_each_block(integers))(own_block);
  const WeightOperands operands(computation, given, block);
  const Expr stored =
      operands.bytes({operands.column.var(), block.var(), part.var() * word.extent + word.var(), byte.var()});
  const Expr product =
      Expr::cast(DType::I32, element) * Expr::cast(DType::I32, field_of(stored, field.var(), given.bits));
  // Over a whole block, taking the zero point off each weight comes to the same as this.
  const Expr centred = in_floats(product) + mean * -operands.zero_point;
  add_fold(computation, "y", joined(rows, {operands.column}), Op::Add, {block, part, word, field, byte},
           centred * (step * operands.scale));
  return computation;
}

Computation gather_from_blocks(const std::vector<TensorType>& operands, const BlockGather& how) {
  const TensorType& data = operands[0];
  const int64_t per_byte = 8 / how.bits;
  Shape shape = data.shape;
  shape.back() *= per_byte;
  const Shape blocks = replaced(shape, how.blocked, ceil_div(shape[how.blocked], how.block));
  if (operands[2].shape != blocks || (!operands[3].shape.empty() && operands[3].shape != blocks))
    fail("data of shape {} in blocks of {} need scales and zero points of shape {}", shape_text(shape),
         how.block, shape_text(blocks));

  Computation computation;
  const std::vector<Axis> own = axes_over(shape);
  const std::vector<Axis> picks = axes_over(operands[1], "j");
  const Tensor source = add_operand(computation, data);
  const Expr index = Expr::cast(DType::I64, add_operand(computation, operands[1])(vars_of(picks)));
  const int64_t count = shape[how.along];
  const std::vector<Expr> point =
      replaced(vars_of(own), how.along, clamped(select(index < 0, index + count, index), count));
  const std::vector<Expr> block = replaced(point, how.blocked, point[how.blocked] / how.block);
  const Expr scale = add_operand(computation, operands[2])(block);
  const Expr zero_point =
      add_operand(computation, operands[3])(operands[3].shape.empty() ? std::vector<Expr>() : block);
  const Expr stored = field_of(source(replaced(point, point.size() - 1, simplify(point.back() / per_byte))),
                               point.back() % per_byte, how.bits);
  const Expr value =
      Expr::cast(scale.type(), Expr::cast(DType::I32, stored) - Expr::cast(DType::I32, zero_point)) * scale;
  computation.add_map("y",
                      joined(joined(part(own, 0, how.along), picks), part(own, how.along + 1, own.size())),
                      select(index >= -count && index < count, value, like(value, 0)));
  return computation;
}

}  // namespace lw::ops
