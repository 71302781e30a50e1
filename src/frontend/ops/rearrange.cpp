#include "frontend/ops/rearrange.h"

#include <algorithm>
#include <span>

#include "compiler/ir/simplify.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// One operand of a concatenation, read as if the result's point lay in it.
struct Piece {
  Expr start;
  Expr element;
};

/// A balanced tree, so that many pieces cost few comparisons.
Expr choose(std::span<const Piece> pieces, const Expr& position) {
  if (pieces.size() == 1) return pieces.front().element;
  const size_t middle = pieces.size() / 2;
  return select(position < pieces[middle].start, choose(pieces.first(middle), position),
                choose(pieces.subspan(middle), position));
}

/// A result of `sizes`, whose index along each dimension is turned into one of `x` by `source`.
Computation remap(const TensorType& x, const Sizes& sizes,
                  const std::function<Expr(size_t, const Expr&)>& source) {
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(sizes);
  std::vector<Expr> indices = vars_of(axes);
  for (size_t d = 0; d < axes.size(); ++d) indices[d] = simplify(source(d, indices[d]));
  computation.add_map("y", axes, add_operand(computation, x)(std::move(indices)));
  return computation;
}

Sizes padded_sizes(Sizes sizes, const Sizes& before, const Sizes& after) {
  for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = simplify(sizes[d] + before[d] + after[d]);
  return sizes;
}

/// For an index that lies less than `size` beyond either end.
Expr within_open(const Expr& index, const Expr& size, Border border) {
  const Expr before = border == Border::Wrap ? index + size : -index;
  const Expr after = border == Border::Wrap ? index - size : (size - 1) * 2 - index;
  return clamped(
      border == Border::Edge ? index : select(index < 0, before, select(index < size, index, after)), size);
}

Expr within(const Expr& index, int64_t extent, Border border) {
  if (extent == 0) fail("an empty dimension has no elements to pad with");
  if (extent == 1) return 0;
  if (border == Border::Edge) return clamped(index, extent);
  if (border == Border::Wrap) return index % extent;
  const int64_t period = 2 * (extent - 1);
  const Expr phase = index % period;
  // The outer minimum changes nothing, but shows the range analysis that the index is in bounds.
  return minimum(minimum(phase, Expr(period) - phase), extent - 1);
}

}  // namespace

Computation concatenate(const std::vector<TensorType>& parts, size_t dimension) {
  const TensorType& first = parts.front();
  Expr length = 0;
  for (const TensorType& part : parts) {
    check_same_type(first, part);
    if (part.shape.size() != first.shape.size() ||
        replaced(part.sizes(), dimension, 0) != replaced(first.sizes(), dimension, 0)) {
      fail("cannot join {} and {} along dimension {}", shape_text(first.shape), shape_text(part.shape),
           dimension);
    }
    length = simplify(length + part.size(dimension));
  }

  Computation computation;
  const std::vector<Axis> axes =
      axes_over(TensorType::of(first.type, replaced(first.sizes(), dimension, length)));
  const Expr position = axes[dimension].var();
  std::vector<Piece> pieces;
  Expr start = 0;
  for (const TensorType& part : parts) {
    const Tensor operand = add_operand(computation, part);
    const int64_t extent = part.shape[dimension];
    if (extent == 0) continue;
    // Beyond an open length, the position lies in no part.
    const Expr index = is_open(length) ? clamped(position - start, extent) : position - start;
    pieces.push_back({start, operand(replaced(vars_of(axes), dimension, simplify(index)))});
    start = simplify(start + part.size(dimension));
  }
  computation.add_map("y", axes, pieces.empty() ? constant(first.type, 0) : choose(pieces, position));
  return computation;
}

Computation run_along(const TensorType& x, size_t dimension, const Expr& start, const Expr& count,
                      int64_t step) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(TensorType::of(x.type, replaced(x.sizes(), dimension, count)));
  const Expr index = clamped(start + axes[dimension].var() * step, x.size(dimension));
  computation.add_map("y", axes, add_operand(computation, x)(replaced(vars_of(axes), dimension, index)));
  return computation;
}

Computation regroup(const TensorType& x, const Sizes& sizes) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(TensorType::of(x.type, sizes));
  const Sizes from = x.sizes();
  // The first dimensions may be the same, and then need no division.
  const size_t kept =
      std::min<size_t>({static_cast<size_t>(std::ranges::mismatch(from, sizes).in1 - from.begin()),
                        from.size() - 2, sizes.size() - 1});
  Expr position =
      position_in(part(sizes, kept, sizes.size() - 1), vars_of(part(axes, kept, axes.size() - 1)));
  std::vector<Expr> indices(from.size(), axes.back().var());
  for (size_t d = indices.size() - 1; d-- > kept;) {
    const Expr divisor = simplify(maximum(from[d], 1));
    indices[d] = d == kept ? clamped(position, from[d]) : position % divisor;
    position = position / divisor;
  }
  for (size_t d = 0; d < kept; ++d) indices[d] = axes[d].var();
  computation.add_map("y", axes, add_operand(computation, x)(std::move(indices)));
  return computation;
}

Computation copy_with_size(const TensorType& x, size_t dimension, const Expr& size) {
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(replaced(x.sizes(), dimension, size));
  const Expr position = clamped(axes[dimension].var(), x.size(dimension));
  computation.add_map("y", axes, add_operand(computation, x)(replaced(vars_of(axes), dimension, position)));
  return computation;
}

Computation reverse_prefixes(const TensorType& x, const TensorType& lengths, size_t batch, size_t time) {
  if (lengths.shape != Shape{x.shape[batch]})
    fail("the lengths have shape {}, not [{}]", shape_text(lengths.shape), x.shape[batch]);
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const std::vector<Axis> axes = axes_over(x);
  const Expr step = axes[time].var();
  const Expr stored = Expr::cast(DType::I64, add_operand(computation, lengths)({axes[batch].var()}));
  const Expr length = check_index(stored, simplify(x.size(time) + 1));
  const Expr index = clamped(select(step < length, length - 1 - step, step), x.size(time));
  computation.add_map("y", axes, source(replaced(vars_of(axes), time, index)));
  return computation;
}

Computation reverse(const TensorType& x, const Dimensions& reversed) {
  return remap(x, x.sizes(), [&](size_t d, const Expr& index) {
    if (!std::ranges::binary_search(reversed, d)) return index;
    return is_open(x.size(d)) ? maximum(x.size(d) - 1 - index, 0) : x.size(d) - 1 - index;
  });
}

Computation stretch(const TensorType& x, size_t dimension, int64_t count, const Expr& extent) {
  return remap(x, replaced(x.sizes(), dimension, extent),
               [&](size_t d, const Expr& index) { return d == dimension ? index / count : index; });
}

Computation tile(const TensorType& x, const Sizes& repeats) {
  if (repeats.size() != x.shape.size()) {
    fail("the repeats {} do not fit the shape {}", shape_text(room_for(repeats)), shape_text(x.shape));
  }
  Sizes sizes = x.sizes();
  for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = product_of({repeats[d], sizes[d]});
  return remap(x, sizes, [&](size_t d, const Expr& index) {
    return repeats[d] == 1 ? index : index % maximum(x.size(d), 1);
  });
}

Computation pad(const TensorType& x, const TensorType& fill, const Sizes& before, const Sizes& after) {
  check_same_type(x, fill);
  if (element_count(fill.shape) != 1) fail("the padding value has shape {}", shape_text(fill.shape));
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const Expr outside = add_operand(computation, fill)(std::vector<Expr>(fill.shape.size(), 0));
  const std::vector<Axis> axes = axes_over_sizes(padded_sizes(x.sizes(), before, after));
  std::vector<Expr> indices;
  Expr inside = boolean(true);
  for (size_t d = 0; d < axes.size(); ++d) {
    if (before[d] != 0) inside = inside && axes[d].var() >= before[d];
    if (after[d] != 0) inside = inside && axes[d].var() < before[d] + x.size(d);
    const Expr index = axes[d].var() - before[d];
    // The range analysis cannot tell what an open margin leaves.
    indices.push_back(is_open(before[d]) || is_open(after[d]) ? clamped(index, x.shape[d]) : index);
  }
  computation.add_map("y", axes, simplify(select(inside, source(std::move(indices)), outside)));
  return computation;
}

Computation extend(const TensorType& x, Border border, const Sizes& before, const Sizes& after) {
  return remap(x, padded_sizes(x.sizes(), before, after), [&](size_t d, const Expr& index) {
    if (before[d] == 0 && after[d] == 0) return index;
    return is_open(x.size(d)) ? within_open(index - before[d], x.size(d), border)
                              : within(index - before[d], x.shape[d], border);
  });
}

Computation triangle(const TensorType& x, const TensorType& diagonal, bool upper) {
  if (x.shape.size() < 2) fail("a tensor of shape {} holds no matrix", shape_text(x.shape));
  if (element_count(diagonal.shape) != 1) fail("the diagonal has shape {}", shape_text(diagonal.shape));
  Computation computation;
  const std::vector<Axis> axes = axes_over(x.shape);
  const Expr element = add_operand(computation, x)(vars_of(axes));
  const Expr limit = add_operand(computation, diagonal)(std::vector<Expr>(diagonal.shape.size(), 0));
  const Expr offset = axes.back().var() - axes[axes.size() - 2].var();
  computation.add_map("y", axes,
                      select(upper ? offset >= limit : offset <= limit, element, constant(x.type, 0)));
  return computation;
}

}  // namespace lw::ops
