#include "frontend/rewrite/lowering/views.h"

#include "support/base/error.h"

namespace lw::rise {
namespace {

Symbolic grid(std::function<Symbolic(const Expr&, const Expr&)> element) {
  return Symbolic::of([element = std::move(element)](const Expr& i) {
    return Symbolic::of([=](const Expr& j) { return element(i, j); });
  });
}

Symbolic padded(const Term& term, const std::vector<Symbolic>& children) {
  return Symbolic::of([=](const Expr& i) {
    const Expr place = i - term.size(0).expr();
    const Expr last = (term.children().back().type().length() - 1).expr();
    Symbolic nearest = children.back().at(minimum(maximum(place, 0), last));
    if (term.primitive() == Primitive::PadClamp) return nearest;
    return Symbolic::lazily(term.type().element(), [=](const Symbolic::Path& path) {
      return select(place >= 0 && place <= last, nearest.follow(path), children.front().follow(path));
    });
  });
}

}  // namespace

Symbolic view(const Term& term, const std::vector<Symbolic>& children, Indices& indices) {
  const Symbolic& first = children.front();
  const Symbolic& last = children.back();
  switch (term.primitive()) {
    case Primitive::Split:
    case Primitive::AsVector:
      return grid([=, &indices](const Expr& i, const Expr& j) {
        return last.at(indices.combine(i, j, term.size(0)));
      });
    case Primitive::Join:
    case Primitive::AsScalar:
      return Symbolic::of([=, &indices, width = term.child(0).type().element().length()](const Expr& i) {
        return last.at(indices.high(i, width)).at(indices.low(i, width));
      });
    case Primitive::Slide:
      return grid([=](const Expr& i, const Expr& j) { return last.at(i * term.size(1).expr() + j); });
    case Primitive::Transpose:
    case Primitive::Unzip: return grid([=](const Expr& i, const Expr& j) { return last.at(j).at(i); });
    case Primitive::Zip:
      return grid([=](const Expr& i, const Expr& side) { return (side == 0 ? first : last).at(i); });
    case Primitive::MakePair: return Symbolic::of([=](const Expr& side) { return side == 0 ? first : last; });
    case Primitive::Fst: return last.at(0);
    case Primitive::Snd: return last.at(1);
    case Primitive::Idx: return last.at(first.number());
    case Primitive::PadClamp:
    case Primitive::PadCst: return padded(term, children);
    case Primitive::VectorFromScalar: return Symbolic::of([=](const Expr& /*lane*/) { return last; });
    case Primitive::IndexAsNumber: return Expr::cast(term.type().dtype(), last.number());
    default: internal_error("a primitive is no view");
  }
}

}  // namespace lw::rise
