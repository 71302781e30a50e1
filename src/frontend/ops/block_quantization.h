#pragma once

#include "frontend/ops/build.h"

// Weights in blocks: each run of a column has a scale and a zero point of its own. Several weights share a
// byte, the first in its low bits.

namespace lw::ops {

struct BlockWeights {
  /// Of u8: [columns, blocks, bytes of a block].
  TensorType bytes;
  /// Both broadcast to [columns, blocks].
  TensorType scales;
  TensorType zero_points;
  int64_t bits;

  [[nodiscard]] int64_t per_byte() const { return 8 / bits; }
};

/// Field number `position` of a byte.
Expr field_of(const Expr& byte, const Expr& position, int64_t bits);

/// [..., bytes] to the first `count` fields, each in a byte of its own.
Computation unpack_fields(const TensorType& bytes, int64_t bits, int64_t count);
/// The opposite, for integers of `bits` bits whose count fills whole bytes. Signed ones are moved up to start
/// at 0.
Computation pack_fields(const TensorType& fields, int64_t bits);

/// `x` is [..., blocks, size of a block], and the result [..., columns]. The operands are `x` and the three
/// of `weights`.
Computation multiply_by_blocks(const TensorType& x, const BlockWeights& weights);

// The same product with `x` rounded to 8 bits. For that, `x` is cut into blocks that may be shorter than the
// weights'. These give what it needs, in this order.

/// The step of each block.
Computation block_steps(const TensorType& x);
/// From `x` and its steps: the integers. Each four of them meet the same field of four neighbouring bytes.
Computation round_blocks(const TensorType& x, int64_t per_byte);
/// The mean of each block of those.
Computation block_means(const TensorType& integers);
/// The operands are the integers, the steps, the means and the three of `given`, whose bytes are given as
/// [columns, blocks, words, 4]. A block of `integers` meets a whole number of words.
Computation multiply_rounded_by_blocks(const TensorType& integers, const BlockWeights& given);

/// A gather along `along` from data that are quantised in blocks of `block` along `blocked`. Its operands are
/// the data, the indices, the scales and the zero points. An index that is out of range gives zeros.
struct BlockGather {
  size_t along;
  size_t blocked;
  int64_t block;
  /// Below 8, the last dimension of the data holds that many bits for each element.
  int64_t bits;
};
Computation gather_from_blocks(const std::vector<TensorType>& operands, const BlockGather& how);

}  // namespace lw::ops
