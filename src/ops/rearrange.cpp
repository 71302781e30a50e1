#include "ops/rearrange.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "ir/simplify.h"

namespace lw::ops {
namespace {

/// One operand of a concatenation, read as if the result's point lay in it.
struct Piece {
  int64_t start;
  Expr element;
};

/// A balanced tree, so that many pieces cost few comparisons.
Expr choose(std::span<const Piece> pieces, const Expr& position) {
  if (pieces.size() == 1) return pieces.front().element;
  const size_t middle = pieces.size() / 2;
  return select(position < pieces[middle].start, choose(pieces.first(middle), position),
                choose(pieces.subspan(middle), position));
}

/// A result of `shape`, whose index along each dimension is turned into one of `x` by `source`.
Computation remap(const TensorType& x, const Shape& shape,
                  const std::function<Expr(size_t, const Expr&)>& source) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(shape);
  std::vector<Expr> indices = vars_of(axes);
  for (size_t d = 0; d < axes.size(); ++d) indices[d] = simplify(source(d, indices[d]));
  computation.add_map("y", axes, add_operand(computation, x)(std::move(indices)));
  return computation;
}

Shape padded_shape(Shape shape, const Shape& before, const Shape& after) {
  for (size_t d = 0; d < shape.size(); ++d) shape[d] += before[d] + after[d];
  return shape;
}

Expr within(const Expr& index, int64_t extent, Border border) {
  if (extent == 0) fail("an empty dimension has no elements to pad with");
  if (extent == 1) return 0;
  if (border == Border::Edge) return minimum(maximum(index, 0), extent - 1);
  if (border == Border::Wrap) return index % extent;
  const int64_t period = 2 * (extent - 1);
  const Expr phase = index % period;
  // The outer minimum changes nothing, but shows the range analysis that the index is in bounds.
  return minimum(minimum(phase, Expr(period) - phase), extent - 1);
}

}  // namespace

Computation concatenate(const std::vector<TensorType>& parts, size_t dimension) {
  Shape shape = parts.front().shape;
  int64_t length = 0;
  for (const TensorType& part : parts) {
    check_same_type(parts.front(), part);
    if (part.shape.size() == shape.size()) shape[dimension] = part.shape[dimension];
    if (part.shape != shape) {
      fail("cannot join {} and {} along dimension {}", shape_text(parts.front().shape),
           shape_text(part.shape), dimension);
    }
    length += part.shape[dimension];
  }
  shape[dimension] = length;

  Computation computation;
  const std::vector<Axis> axes = axes_over(shape);
  const Expr position = axes[dimension].var();
  std::vector<Piece> pieces;
  int64_t start = 0;
  for (const TensorType& part : parts) {
    const Tensor operand = add_operand(computation, part);
    std::vector<Expr> indices = vars_of(axes);
    indices[dimension] = simplify(position - start);
    if (part.shape[dimension] > 0) pieces.push_back({start, operand(std::move(indices))});
    start += part.shape[dimension];
  }
  computation.add_map("y", axes, pieces.empty() ? constant(parts.front().type, 0) : choose(pieces, position));
  return computation;
}

Computation reverse(const TensorType& x, const Dimensions& reversed) {
  return remap(x, x.shape, [&](size_t d, const Expr& index) {
    return std::ranges::binary_search(reversed, d) ? Expr(x.shape[d] - 1) - index : index;
  });
}

Computation tile(const TensorType& x, const Shape& repeats) {
  if (repeats.size() != x.shape.size()) {
    fail("the repeats {} do not fit the shape {}", shape_text(repeats), shape_text(x.shape));
  }
  Shape shape = x.shape;
  for (size_t d = 0; d < shape.size(); ++d) shape[d] = element_count({repeats[d], shape[d]});
  return remap(x, shape,
               [&](size_t d, const Expr& index) { return repeats[d] == 1 ? index : index % x.shape[d]; });
}

Computation pad(const TensorType& x, const TensorType& fill, const Shape& before, const Shape& after) {
  check_same_type(x, fill);
  if (element_count(fill.shape) != 1) fail("the padding value has shape {}", shape_text(fill.shape));
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const Expr outside = add_operand(computation, fill)(std::vector<Expr>(fill.shape.size(), 0));
  const std::vector<Axis> axes = axes_over(padded_shape(x.shape, before, after));
  std::vector<Expr> indices;
  Expr inside = boolean(true);
  for (size_t d = 0; d < axes.size(); ++d) {
    if (before[d] > 0) inside = inside && axes[d].var() >= before[d];
    if (after[d] > 0) inside = inside && axes[d].var() < before[d] + x.shape[d];
    indices.push_back(axes[d].var() - before[d]);
  }
  computation.add_map("y", axes, simplify(select(inside, source(std::move(indices)), outside)));
  return computation;
}

Computation extend(const TensorType& x, Border border, const Shape& before, const Shape& after) {
  return remap(x, padded_shape(x.shape, before, after), [&](size_t d, const Expr& index) {
    return before[d] + after[d] == 0 ? index : within(index - before[d], x.shape[d], border);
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
