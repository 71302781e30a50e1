#include "loopwright/autotune/space.h"

#include <algorithm>
#include <cmath>

#include "support/base/error.h"
#include "support/space/chain.h"
#include "support/space/nearest_paths.h"

namespace loopwright::autotune {
namespace {

void check_length(const Space& space, size_t length, std::string_view items) {
  if (length != space.parameters().size()) {
    lw::fail("the space has {} parameters, but there are {} {}", space.parameters().size(), length, items);
  }
}

void check_valid(const Space& space, const Point& point) {
  check_length(space, point.size(), "positions");
  if (!space.contains(point)) lw::fail("the space does not contain {}", space.configuration(point).text());
}

}  // namespace

struct Space::Chain {
  std::vector<Parameter> parameters;
  std::vector<Constraint> constraints;
  std::vector<lw::space::Link> links;
  Count size;
};

Space::Space(std::vector<Parameter> parameters, std::vector<Constraint> constraints) {
  std::vector<lw::space::Link> links = lw::space::build_chain(parameters, constraints);
  lw::space::Natural size = 1;
  for (const lw::space::Link& link : links) size *= link.tree.size();
  chain_ = std::make_shared<const Chain>(
      Chain{std::move(parameters), std::move(constraints), std::move(links), lw::space::to_count(size)});
}

const std::vector<Parameter>& Space::parameters() const { return chain_->parameters; }

const std::vector<Constraint>& Space::constraints() const { return chain_->constraints; }

const Count& Space::size() const { return chain_->size; }

Count Space::unconstrained_size() const {
  lw::space::Natural size = 1;
  for (const Parameter& parameter : parameters()) size *= parameter.values.size();
  return lw::space::to_count(size);
}

bool Space::contains(const Point& point) const {
  return point.size() == parameters().size() &&
         std::ranges::all_of(chain_->links, [&](const lw::space::Link& link) {
           return link.tree.contains(link.part_of(point));
         });
}

Point Space::at(const Count& index) const {
  if (index >= size()) lw::fail("a space of {} configurations has no index {}", size().text(), index.text());
  Point point(parameters().size());
  lw::space::Natural rest = lw::space::to_natural(index);
  for (auto link = chain_->links.rbegin(); link != chain_->links.rend(); ++link) {
    link->place(link->tree.at(rest % link->tree.size()), point);
    rest /= link->tree.size();
  }
  return point;
}

Count Space::index_of(const Point& point) const {
  check_valid(*this, point);
  lw::space::Natural index;
  for (const lw::space::Link& link : chain_->links)
    index = (index * link.tree.size()) + link.tree.index_of(link.part_of(point));
  return lw::space::to_count(index);
}

Point Space::at_coordinates(std::span<const double> coordinates) const {
  check_length(*this, coordinates.size(), "coordinates");
  if (std::ranges::any_of(coordinates, [](double each) { return std::isnan(each); }))
    lw::fail("a coordinate is NaN");
  Point point(parameters().size());
  for (const lw::space::Link& link : chain_->links)
    link.place(link.tree.at_coordinates(link.part_of(coordinates)), point);
  return point;
}

std::vector<double> Space::coordinates_of(const Point& point) const {
  check_valid(*this, point);
  std::vector<double> coordinates(point.size());
  for (const lw::space::Link& link : chain_->links)
    link.place(link.tree.coordinates_of(link.part_of(point)), coordinates);
  return coordinates;
}

Point Space::sample(std::mt19937_64& random) const {
  Point point(parameters().size());
  for (const lw::space::Link& link : chain_->links)
    link.place(link.tree.at(lw::space::random_below(link.tree.size(), random)), point);
  return point;
}

std::vector<Point> Space::neighbours(const Point& point) const {
  check_valid(*this, point);
  std::vector<Point> found;
  for (const lw::space::Link& link : chain_->links) {
    const lw::space::NearestPaths nearest_paths(link.tree, link.part_of(point));
    for (size_t level = 0; level < link.members.size(); ++level) {
      for (const lw::space::NearestPaths::Side side :
           {lw::space::NearestPaths::Side::Below, lw::space::NearestPaths::Side::Above}) {
        const std::optional<lw::space::GroupTree::Path> moved = nearest_paths.nearest_at(level, side);
        if (!moved) continue;
        Point neighbour = point;
        link.place(*moved, neighbour);
        if (std::ranges::find(found, neighbour) == found.end()) found.push_back(std::move(neighbour));
      }
    }
  }
  return found;
}

Point Space::nearest(const Point& wanted, std::optional<std::size_t> kept) const {
  check_length(*this, wanted.size(), "positions");
  Point point(wanted.size());
  for (size_t i = 0; i < point.size(); ++i) {
    point[i] = std::clamp<std::int64_t>(wanted[i], 0, parameters()[i].values.size() - 1);
  }
  for (const lw::space::Link& link : chain_->links) {
    const lw::space::GroupTree::Path path = link.part_of(point);
    if (link.tree.contains(path)) continue;
    const lw::space::NearestPaths nearest_paths(link.tree, path);
    const size_t level = std::ranges::find(link.members, kept.value_or(SIZE_MAX)) - link.members.begin();
    const std::optional<lw::space::GroupTree::Path> held =
        level < path.size() ? nearest_paths.nearest_at(level, lw::space::NearestPaths::Side::Either)
                            : std::nullopt;
    link.place(held ? *held : nearest_paths.nearest(), point);
  }
  return point;
}

Configuration Space::configuration(Point point) const {
  check_length(*this, point.size(), "positions");
  return {*this, std::move(point)};
}

std::optional<Point> Space::find(std::span<const Value> values) const {
  if (values.size() != parameters().size()) return std::nullopt;
  Point point(values.size());
  for (size_t i = 0; i < point.size(); ++i)
    point[i] = parameters()[i].values.position_of(values[i]).value_or(-1);
  return contains(point) ? std::optional(point) : std::nullopt;
}

}  // namespace loopwright::autotune
