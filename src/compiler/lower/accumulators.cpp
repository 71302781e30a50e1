#include "compiler/lower/accumulators.h"

#include <fmt/format.h>

#include "compiler/ir/traverse.h"

namespace lw::lower {

Stmt assign(const Places& places, const std::vector<Expr>& values) {
  Store store;
  for (size_t i = 0; i < places.size(); ++i)
    store.items.push_back({places[i].name(), places[i].arg(0), values[i]});
  return store;
}

std::vector<Expr> combine(const Combiner& combiner, const Places& so_far, const std::vector<Expr>& next) {
  Substitution operands;
  operands.reserve(so_far.size() + next.size());
  for (size_t i = 0; i < so_far.size(); ++i) operands.emplace_back(combiner.accumulated[i], so_far[i]);
  for (size_t i = 0; i < next.size(); ++i) operands.emplace_back(combiner.next[i], next[i]);
  std::vector<Expr> results = combiner.result;
  for (Expr& result : results) result = substitute(result, operands);
  return results;
}

Accumulators::Accumulators(Symbol stage, const Combiner& combiner, const BoundedLoops& loops,
                           std::string_view suffix, std::vector<Buffer>& buffers)
    : combiner_(combiner), loops_(loops) {
  Shape extents;
  for (const Loop* loop : loops.loops()) {
    if (loop->reduces && loop->kind != LoopKind::Vector) continue;
    extents.push_back(std::max<int64_t>(loop->extent, 1));
    if (loop->reduces) {
      lanes_ = loop;
    } else {
      spatial_.push_back(loop);
    }
  }
  for (const Expr& initial : combiner_.initial) {
    names_.push_back(stage.dot(fmt::format("%{}{}", suffix, names_.size())));
    buffers.push_back({names_.back(), initial.type(), element_count(extents), Buffer::Place::Stack});
  }
}

Places Accumulators::places_at(const Expr& lane_number) const {
  Expr offset = 0;
  for (const Loop* loop : spatial_) offset = offset * loop->extent + Expr::var(loop->var);
  if (lanes_ != nullptr) offset = offset * std::max<int64_t>(lanes_->extent, 1) + lane_number;
  Places places;
  for (size_t i = 0; i < names_.size(); ++i) {
    places.push_back(Expr::load(names_[i], combiner_.initial[i].type(), {offset}));
  }
  return places;
}

Places Accumulators::places() const {
  return places_at(lanes_ == nullptr ? Expr(0) : Expr::var(lanes_->var));
}

Body Accumulators::for_each(const Stmt& stmt) const {
  Body body{stmt};
  if (lanes_ != nullptr) {
    body = just(For{lanes_->var, 0, std::max<int64_t>(lanes_->extent, 1), LoopKind::Vector, std::move(body)});
  }
  return loops_.only(spatial_).around(body);
}

Body Accumulators::for_each_total(const std::function<Stmt(const Places&)>& use) const {
  Body body;
  // Lanes are combined by halves, into the first.
  for (int64_t live = lanes_ == nullptr ? 1 : lanes_->extent; live > 1; live -= live / 2) {
    const Places upper = places_at(Expr::var(lanes_->var) + (live - (live / 2)));
    body.emplace_back(For{
        lanes_->var, 0, live / 2, LoopKind::Vector, {assign(places(), combine(combiner_, places(), upper))}});
  }
  body.push_back(use(places_at(0)));
  return loops_.only(spatial_).around(body);
}

Body Accumulators::allocate(bool in_registers, Body body) const {
  for (const Symbol name : names_) body = just(Allocate{name, in_registers, std::move(body)});
  return body;
}

}  // namespace lw::lower
