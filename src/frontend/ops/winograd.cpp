#include "frontend/ops/winograd.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/ops/build.h"
#include "frontend/ops/correlation.h"
#include "frontend/ops/stage_builder.h"
#include "frontend/ops/toom_cook.h"
#include "frontend/ops/winograd_guard.h"
#include "support/base/arithmetic.h"

namespace lw::ops {
namespace {

constexpr size_t kMaxSlides = 3;
// With fewer channels, the transforms cost more than they save; with fewer tiles, reading the larger weights
// does.
constexpr double kMinChannels = 16;
constexpr int64_t kMinTiles = 8;
constexpr double kMinSaving = 1.3;
// Rounding errors multiply over the sides of a tile. This admits F(4,3) on three sides, but not F(6,3) on
// two.
constexpr double kMaxErrorGrowth = 32;
// The transforms are unrolled.
constexpr int64_t kMaxPoints = 10;

int64_t results_per_tile(const Correlation::Slide& slide, int64_t size) {
  return size - slide.tap.extent + 1;
}

/// The cells of the image that a tile covers, which is also the number of its multiplications.
int64_t points_per_tile(const Correlation::Slide& slide, int64_t size) {
  return (slide.stride * (results_per_tile(slide, size) - 1)) + slide.tap.extent;
}

/// A dilated window has a run of tiles for each phase.
Expr tiles_along(const Correlation::Slide& slide, int64_t size) {
  return simplify(parts_of(slide.position.size(), results_per_tile(slide, size) * slide.dilation) *
                  slide.dilation);
}

std::vector<Axis> concatenated(std::initializer_list<std::vector<Axis>> lists) {
  std::vector<Axis> axes;
  for (const std::vector<Axis>& list : lists) axes.insert(axes.end(), list.begin(), list.end());
  return axes;
}

/// The axis of the products' columns: the longest that only the weights have.
std::optional<Axis> filter_axis(const Correlation& correlation) {
  std::vector<Axis> axes = those_in(correlation.weights, correlation.others);
  if (axes.empty()) return std::nullopt;
  return std::ranges::max(axes, {}, &Axis::extent);
}

/// One of the axes that the tiles are counted along.
struct Direction {
  size_t dimension;
  Axis axis;
  Expr tiles;
  /// Into the correlation's slides. Along any other axis, such as a batch's, each value has its own tiles.
  std::optional<size_t> slide;
};

/// In the order of the image's dimensions.
std::vector<Direction> directions_of(const Correlation& correlation, int64_t size) {
  std::vector<Direction> directions;
  const std::vector<Expr>& indices = correlation.image.args();
  for (size_t d = 0; d < indices.size(); ++d) {
    const auto slide = std::ranges::find(correlation.slides, d, &Correlation::Slide::dimension);
    const auto axis = std::ranges::find(correlation.others, indices[d], &Axis::var);
    if (slide != correlation.slides.end()) {
      directions.push_back(
          {d, slide->position, tiles_along(*slide, size), slide - correlation.slides.begin()});
    } else if (axis != correlation.others.end() && !mentions(correlation.weights, axis->name) &&
               std::ranges::count_if(indices,
                                     [&](const Expr& index) { return mentions(index, axis->name); }) == 1) {
      directions.push_back({d, *axis, axis->size(), std::nullopt});
    }
  }
  return directions;
}

Expr tile_count(std::span<const Direction> directions) {
  Sizes tiles;
  for (const Direction& direction : directions) tiles.push_back(direction.tiles);
  return product_of(tiles);
}

/// How many of the first directions keep an axis of their own. One axis counts through the others, and may
/// not run over the unused room after an open size.
size_t count_apart(const std::vector<Direction>& directions) {
  size_t count = 0;
  for (size_t i = 0; i < directions.size(); ++i) count = is_open(directions[i].tiles) ? i : count;
  return count;
}

bool saves_enough(const Correlation& correlation, const Axis& filters, int64_t size) {
  double saving = 1;
  double error_growth = 1;
  for (const Correlation::Slide& slide : correlation.slides) {
    const int64_t points = points_per_tile(slide, size);
    if (slide.tap.extent >= size || points > kMaxPoints || slide.dilation > slide.position.extent)
      return false;
    error_growth *= ToomCook(results_per_tile(slide, size), slide.tap.extent, slide.stride).error_growth();
    saving *= points_of({slide.position, slide.tap}) /
              static_cast<double>(room_for(tiles_along(slide, size)) * points);
  }
  return correlation.slides.size() <= kMaxSlides && saving >= kMinSaving && error_growth <= kMaxErrorGrowth &&
         room_for(tile_count(directions_of(correlation, size))) >= kMinTiles &&
         std::min(points_of(correlation.depth), points_of({filters})) >= kMinChannels;
}

/// Adds the stages that take a correlation's place.
class Rewriter : StageBuilder {
 public:
  Rewriter(Computation& result, const Correlation& correlation, int64_t size)
      : StageBuilder(result),
        result_(result),
        correlation_(correlation),
        slides_(correlation.slides),
        size_(size),
        directions_(directions_of(correlation, size)),
        tile_(axis_over("tile%", tile_count(std::span(directions_).subspan(count_apart(directions_))))) {
    for (const Direction& direction : std::span(directions_).first(count_apart(directions_)))
      apart_.push_back(axis_over(fresh("tiles"), direction.tiles));
    for (const Correlation::Slide& slide : slides_) {
      matrices_.emplace_back(results_per_tile(slide, size), slide.tap.extent, slide.stride);
      points_.push_back({fresh("point"), points_per_tile(slide, size)});
    }
  }

  /// Returns the correlation's value, over its own spatial axes.
  Expr rewrite(const Axis& filters) {
    std::vector<Axis> outer = correlation_.others;
    std::erase_if(outer, [&](const Axis& axis) {
      return axis.name == filters.name || std::ranges::any_of(directions_, [&](const Direction& each) {
               return each.axis.name == axis.name;
             });
    });
    const Expr image = transformed_image();
    const Expr weights = transformed_weights(those_in(correlation_.weights, outer), filters);
    const std::vector<Axis> rest = concatenated({outer, apart_, {tile_, filters}});
    const Tensor products = result_.add_reduction(fresh("products"), concatenated({points_, rest}), Op::Add,
                                                  correlation_.depth, image * weights);
    const Tensor results = transform(products, &ToomCook::output);

    std::vector<Expr> indices;
    indices.reserve(results.shape.size());
    Expr tile = 0;
    Substitution tiles;
    std::vector<Axis> positions;
    for (const Direction& direction : directions_) {
      Expr place = positions.emplace_back(direction.axis).var();
      if (direction.slide) {
        const Correlation::Slide& slide = slides_[*direction.slide];
        const int64_t each = results_per_tile(slide, size_);
        indices.push_back(place / slide.dilation % each);
        place = place / (each * slide.dilation) * slide.dilation + place % slide.dilation;
      }
      if (tiles.size() < apart_.size()) {
        tiles.emplace_back(apart_[tiles.size()].name, place);
      } else {
        tile = tile * room_for(direction.tiles) + place;
      }
    }
    tiles.emplace_back(tile_.name, tile);
    for (const Axis& axis : rest) indices.push_back(substitute(axis.var(), tiles));
    return simplify(results(indices), ranges_over(concatenated({correlation_.others, positions})));
  }

 private:
  /// Cuts the image into overlapping tiles, with zeros past its end, and transforms them.
  Expr transformed_image() {
    const Tensor image = result_.tensor(correlation_.image.name());
    std::vector<Expr> source = correlation_.image.args();
    std::vector<Axis> kept;
    Expr inside = boolean(true);
    Expr tiles_left = tile_.var();
    for (const Direction& direction : std::views::reverse(directions_)) {
      const size_t place = &direction - directions_.data();
      const Expr tile = place < apart_.size() ? apart_[place].var() : tiles_left % room_for(direction.tiles);
      tiles_left = tiles_left / room_for(direction.tiles);
      source[direction.dimension] = tile;
      if (!direction.slide) continue;
      const Correlation::Slide& slide = slides_[*direction.slide];
      const Expr first = tile / slide.dilation * (slide.stride * results_per_tile(slide, size_));
      const Expr reach = (first + points_[*direction.slide].var()) * slide.dilation + tile % slide.dilation;
      inside = inside && reach <= simplify((slide.position.size() - 1) * slide.stride +
                                           (slide.dilation * (slide.tap.extent - 1)));
      source[direction.dimension] = reach + slide.offset;
    }
    for (const Axis& axis : correlation_.others) {
      if (std::ranges::any_of(
              slides_, [&](const Correlation::Slide& slide) { return mentions(slide.offset, axis.name); }))
        kept.push_back(axis);
    }

    // The other dimensions stay as they are, with the one that is summed over last.
    std::vector<size_t> whole;
    for (size_t d = 0; d < source.size(); ++d) {
      if (std::ranges::count(directions_, d, &Direction::dimension) == 0) whole.push_back(d);
    }
    std::ranges::stable_partition(whole, [&](size_t d) {
      return source[d].op() == Op::Const || those_in(source[d], correlation_.depth).empty();
    });
    std::vector<Axis> axes = concatenated({points_, kept});
    std::vector<Expr> read = vars_of(axes);
    for (const size_t d : whole) {
      if (d == whole.back()) {
        axes = concatenated({axes, apart_, {tile_}});
        read = joined(read, joined(vars_of(apart_), {tile_.var()}));
      }
      axes.push_back({fresh("d"), image.shape[d],
                      open_reach(source[d], joined(correlation_.others, correlation_.depth))});
      read.push_back(std::exchange(source[d], axes.back().var()));
    }
    // Cutting tiles copies the image anyway, and can pad it on the way.
    const Stage* padding = result_.producer(image.name);
    if (padding != nullptr && image.role == Role::Temporary && !padding->reduction &&
        !padding->is_recurrence() && padding->values[0].op() == Op::Select && padding->loads().size() == 1 &&
        loads_in(padding->values[0].arg(0)).empty() && result_.hints.empty()) {
      result_.hints.push_back({padding->name(), Hint::Kind::Inline});
    }
    const Expr cell = simplify(select(inside, image(source), constant(image.type, 0)), ranges_over(axes));
    return transform(result_.add_map(fresh("tiles"), axes, cell), &ToomCook::input)(read);
  }

  Expr transformed_weights(const std::vector<Axis>& outer, const Axis& filters) {
    std::vector<Axis> taps(slides_.size(), tile_);
    std::ranges::transform(slides_, taps.begin(), &Correlation::Slide::tap);
    const std::vector<Axis> rest = concatenated({outer, correlation_.depth, {filters}});
    const Tensor gathered = result_.add_map(fresh("taps"), concatenated({taps, rest}), correlation_.weights);
    return transform(gathered, &ToomCook::weights)(vars_of(concatenated({points_, rest})));
  }

  /// Multiplies each of a tensor's first dimensions by its slide's matrix, in a stage of its own.
  Tensor transform(Tensor tensor, ToomCook::Matrix ToomCook::* which) {
    for (size_t d = 0; d < slides_.size(); ++d) tensor = transformed(tensor, d, matrices_[d].*which);
    return tensor;
  }

  Computation& result_;
  const Correlation& correlation_;
  const std::vector<Correlation::Slide>& slides_;
  int64_t size_;
  std::vector<Direction> directions_;
  Axis tile_;
  /// For each of the first directions, which `tile_` does not count through.
  std::vector<Axis> apart_;
  std::vector<ToomCook> matrices_;
  /// For each slide, the axis over a tile.
  std::vector<Axis> points_;
};

/// With `size - taps + 1` results along each side of a tile.
std::optional<Variant> winograd(const Computation& computation, int64_t size) {
  const Stage* largest = stage_to_replace(computation);
  if (largest == nullptr) return {};
  const std::optional<Correlation> correlation = as_correlation(computation, *largest);
  const std::optional<Axis> filters = correlation ? filter_axis(*correlation) : std::nullopt;
  if (!correlation || !filters || those_in(correlation->image, correlation->depth).empty()) return {};
  if (!saves_enough(*correlation, *filters, size)) return {};
  std::vector<int64_t> results;
  results.reserve(correlation->slides.size());
  for (const Correlation::Slide& slide : correlation->slides)
    results.push_back(results_per_tile(slide, size));
  const auto add_stages = [&](Computation& result) {
    return Rewriter(result, *correlation, size).rewrite(*filters);
  };
  return Variant{.name = "winograd" + std::to_string(size),
                 .computation = with_stage_replaced(computation, *largest, add_stages),
                 .guard = winograd_guard(computation, *correlation, results),
                 .replaces = largest->name()};
}

}  // namespace

std::vector<Variant> winograd_variants(const Computation& computation) {
  std::vector<Variant> variants;
  for (const int64_t size : {6, 4, 10, 8, 3}) {
    if (std::optional<Variant> variant = winograd(computation, size)) variants.push_back(std::move(*variant));
  }
  return variants;
}

}  // namespace lw::ops
