#include "frontend/ops/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "frontend/ops/build.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// Elements at a fixed distance from each other.
struct Run {
  int64_t extent;
  int64_t stride;
};

/// The fewest runs that walk a tensor in row-major order, outermost first.
std::vector<Run> runs_of(const Shape& shape, const Shape& strides) {
  std::vector<Run> runs;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) continue;
    if (!runs.empty() && runs.back().stride == strides[d] * shape[d]) {
      runs.back() = {runs.back().extent * shape[d], strides[d]};
    } else {
      runs.push_back({shape[d], strides[d]});
    }
  }
  return runs;
}

/// Strides exist if each new dimension lies within one run.
std::optional<Shape> reshaped_strides(std::vector<Run> runs, const Shape& shape) {
  Shape strides(shape.size(), 0);
  for (size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) continue;
    Run& run = runs.back();
    if (run.extent % shape[d] != 0) return std::nullopt;
    strides[d] = run.stride;
    run = {run.extent / shape[d], run.stride * shape[d]};
    if (run.extent == 1) runs.pop_back();
  }
  return strides;
}

}  // namespace

View View::reshape(const Shape& from, Shape to) {
  if (element_count(from) != element_count(to))
    fail("cannot reshape {} to {}", shape_text(from), shape_text(to));
  View view(from, std::move(to));
  view.reshapes_ = true;
  return view;
}

View View::transpose(const Shape& from, const std::vector<size_t>& order) {
  if (!std::ranges::is_permutation(order, dimensions(0, from.size()))) {
    fail("[{}] is not an order of the dimensions of {}", fmt::join(order, ", "), shape_text(from));
  }
  if (std::ranges::is_sorted(order)) return reshape(from, from);
  View view(from, {});
  for (const size_t source : order) {
    view.shape_.push_back(from[source]);
    view.walks_.push_back({source, 1});
  }
  return view;
}

View View::slice(const Shape& from, Shape starts, const Shape& steps, Shape extents) {
  if (extents == from) return reshape(from, from);
  View view(from, std::move(extents));
  for (size_t d = 0; d < from.size(); ++d) {
    const int64_t extent = view.shape_[d];
    const int64_t step = extent > 1 ? steps[d] : 0;
    invariant(extent == 0 || (starts[d] >= 0 && step >= 0 && starts[d] + ((extent - 1) * step) < from[d]),
              "a slice lies within its source");
    view.walks_.push_back({d, step});
  }
  view.starts_ = std::move(starts);
  return view;
}

View View::part(const Shape& from, size_t dimension, int64_t start, int64_t extent, int64_t step) {
  View view(from, replaced(from, dimension, extent));
  for (size_t d = 0; d < from.size(); ++d) view.walks_.push_back({d, d == dimension ? step : 1});
  view.starts_ = replaced(Shape(from.size(), 0), dimension, start);
  view.is_part_ = true;
  return view;
}

View View::broadcast(const Shape& from, Shape to) {
  check_broadcasts_to(from, to);
  if (element_count(from) == element_count(to)) return reshape(from, std::move(to));
  View view(from, std::move(to));
  view.walks_.resize(view.shape_.size() - from.size(), {0, 0});
  for (size_t d = 0; d < from.size(); ++d) view.walks_.push_back({d, from[d] == 1 ? 0 : 1});
  return view;
}

bool View::is_invertible() const { return !is_part_ && element_count(from_) == element_count(shape_); }

bool View::is_identity() const { return reshapes_ && from_ == shape_; }

View View::inverse() const {
  invariant(is_invertible(), "only a reshape or a transpose has an inverse");
  if (reshapes_) return reshape(shape_, from_);
  std::vector<size_t> order(walks_.size());
  for (size_t d = 0; d < walks_.size(); ++d) order[walks_[d].source] = d;
  return transpose(shape_, order);
}

std::optional<Layout> View::apply(const Layout& source) const {
  if (element_count(shape_) == 0) return Layout{0, row_major_strides(shape_)};
  if (reshapes_) {
    std::optional<Shape> strides = reshaped_strides(runs_of(from_, source.strides), shape_);
    if (!strides) return std::nullopt;
    return Layout{source.offset, std::move(*strides)};
  }
  Layout layout{std::inner_product(starts_.begin(), starts_.end(), source.strides.begin(), source.offset),
                {}};
  for (const Walk& walk : walks_) {
    layout.strides.push_back(walk.step == 0 ? 0 : walk.step * source.strides[walk.source]);
  }
  return layout;
}

Sizes View::apply(const Sizes& source) const {
  Sizes sizes = sizes_of(shape_);
  const auto elements_before = [](const Shape& shape, size_t d) {
    return element_count(ops::part(shape, 0, d));
  };
  for (const size_t open : dimensions(0, source.size())) {
    if (!is_open(source[open])) continue;
    const auto is_same = [&](size_t d) {
      return shape_[d] == from_[open] &&
             (reshapes_ ? elements_before(shape_, d) == elements_before(from_, open)
                        : walks_[d].source == open && walks_[d].step == 1);
    };
    const Dimensions all = dimensions(0, shape_.size());
    const auto same = std::ranges::find_if(all, is_same);
    if (same == all.end()) fail("a view changes a dimension of open size");
    sizes[*same] = source[open];
  }
  return sizes;
}

}  // namespace lw::ops
