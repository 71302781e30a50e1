#include "tools/autotune/techniques/visited.h"

#include <numeric>
#include <string_view>

#include "support/base/error.h"

namespace loopwright::autotune {

std::size_t PointHash::operator()(const Point& point) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(point.data()), point.size() * sizeof(Point::value_type)});
}

void Visited::catch_up() {
  for (; taken_in_ < history_->evaluations.size(); ++taken_in_) {
    evaluations_[history_->evaluations[taken_in_].configuration.point()] = taken_in_;
  }
}

const Outcome* Visited::outcome_of(const Point& point) const {
  const auto found = evaluations_.find(point);
  if (found == evaluations_.end()) return nullptr;
  const std::optional<std::size_t>& index = found->second;
  return index ? &history_->evaluations[*index].outcome : nullptr;
}

bool Visited::covers_space() const { return history_->space.size().exact() == evaluations_.size(); }

Point Visited::draw_other(std::mt19937_64& random) {
  lw::invariant(!covers_space(), "a point is left to draw");
  const Space& space = history_->space;
  const std::optional<std::uint64_t> size = space.size().exact();
  if (!size || evaluations_.size() < *size / 2) {
    while (true) {
      if (Point point = space.sample(random); !contains(point)) return point;
    }
  }
  if (remaining_.empty()) {
    remaining_.resize(*size);
    std::iota(remaining_.begin(), remaining_.end(), 0);
  }
  while (true) {
    std::uint64_t& index = remaining_[random() % remaining_.size()];
    if (Point point = space.at(index); !contains(point)) return point;
    index = remaining_.back();
    remaining_.pop_back();
  }
}

}  // namespace loopwright::autotune
