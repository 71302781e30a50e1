#include "frontend/rewrite/lowering/trace.h"

#include <algorithm>
#include <unordered_map>

#include "frontend/rewrite/language/typing.h"
#include "frontend/rewrite/lowering/stage_builder.h"
#include "frontend/rewrite/lowering/views.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

/// Only here is it known that a whole number is no length.
Expr number_of(const Term& size) {
  const DType type = size.type().dtype();
  const auto literal = static_cast<double>(size.size(0).as_integer().value_or(0));
  // The least number is written as the negation of one that is too large.
  if (-literal != Scalar::lowest(type).real()) check_fits(type, literal);
  return Expr::cast(type, size.size(0).expr());
}

/// The maps on the way from a stage's result to its arithmetic are its loops. Any other map is only read.
enum class Use : std::uint8_t { Written, Read };

using Scope = std::vector<Symbolic>;

Scope with(Scope scope, std::initializer_list<Symbolic> values) {
  scope.insert(scope.end(), values);
  return scope;
}

/// A fold, or a map whose schedule is written out.
bool is_kept_loop(const Term& term) {
  const Primitive primitive = term.primitive();
  const bool is_scheduled =
      is_map(primitive) && primitive != Primitive::Map && primitive != Primitive::MapVec;
  return is_fold(primitive) || (is_scheduled && term.child(0).facts().computes);
}

bool runs_kept_loop(const Term& term) {
  return is_kept_loop(term) ||
         (term.primitive() != Primitive::ToMem && std::ranges::any_of(term.children(), runs_kept_loop));
}

/// Whether to compute its elements only as they are read would repeat loops, or lose them.
bool needs_memory(const Term& term) {
  const bool maps = is_map(term.primitive()) || term.primitive() == Primitive::Generate;
  return !term.type().is_flat() && (is_kept_loop(term) || (maps && runs_kept_loop(term.child(0))));
}

/// Whether a fold's function only hands its accumulator to another fold, so that the two are one longer fold.
bool continues_inside(const Term& fold) {
  constexpr Variables kAccumulator = 1U << 1U;
  const Term& inner = fold.child(0);
  return is_fold(inner.primitive()) && inner.child(1).primitive() == Primitive::Variable &&
         inner.child(1).facts().free == kAccumulator &&
         (((inner.child(0).facts().free >> 2U) | inner.child(2).facts().free) & kAccumulator) == 0;
}

/// Whether a fold keeps a number for each lane, so that it and the fold over those are one reduction.
bool holds_partial_results(const Term& fold) {
  const auto is_parallel = [](const Term& part) { return part.primitive() == Primitive::MapPar; };
  return is_fold(fold.primitive()) && fold.child(1).primitive() == Primitive::Generate &&
         fold.type().element().is(Type::Kind::Number) && !fold.any(is_parallel);
}

Size steps_of(const Term& fold) {
  return fold.child(2).type().length() * (continues_inside(fold) ? steps_of(fold.child(0)) : 1);
}

class Tracer {
 public:
  Trace run(const Term& term) && {
    builder_.store(term.type(), [&] { return value(term, {}, Use::Written); }, Role::Output);
    return std::move(builder_).finish();
  }

 private:
  void count_step() {
    constexpr int kMostSteps = 300'000;
    if (++steps_ > kMostSteps)
      fail("the term takes more steps to lower than the limit of {}; use toMem", kMostSteps);
  }

  Symbolic value(const Term& term, const Scope& scope, Use use) {
    count_step();
    const Primitive primitive = term.primitive();
    if (primitive == Primitive::ToMem || primitive == Primitive::Table ||
        (use == Use::Read && needs_memory(term)))
      return stored(term, scope);
    if (is_map(primitive) || primitive == Primitive::Generate) return mapped(term, scope, use);
    if (is_fold(primitive)) return folded(term, scope);
    if (info(primitive).arithmetic) return arithmetic(term, scope, use);
    switch (primitive) {
      case Primitive::Variable: return scope[scope.size() - 1 - term.label().index];
      case Primitive::Input: return in_tensors(term.type(), {term.label().name}, {{}});
      case Primitive::Size: return number_of(term);
      case Primitive::Copy: return value(term.child(0), scope, Use::Read);
      case Primitive::Let: {
        const Term& bound = term.child(1);
        const bool is_shared = bound.facts().computes && !bound.type().is_flat();
        return value(term.child(0),
                     with(scope, {is_shared ? stored(bound, scope) : value(bound, scope, Use::Read)}), use);
      }
      default: break;
    }
    std::vector<Symbolic> children;
    for (const Term& child : term.children())
      children.push_back(value(child, scope, resamples(primitive) ? Use::Read : use));
    return view(term, children, builder_.indices());
  }

  /// A closed term is stored once, however often it is written.
  Symbolic stored(const Term& term, const Scope& scope) {
    if (const auto found = closed_.find(term); found != closed_.end()) return found->second;
    const Term& inner = term.primitive() == Primitive::ToMem ? term.child(0) : term;
    Symbolic result = term.primitive() == Primitive::Table
                          ? builder_.table(term.label())
                          : builder_.store(term.type(), [&] { return value(inner, scope, Use::Written); });
    if (term.primitive() == Primitive::ToMem) builder_.pin_latest(term.type());
    if (term.facts().free == 0) closed_.emplace(term, result);
    return result;
  }

  Symbolic mapped(const Term& term, const Scope& scope, Use use) {
    const bool is_view = !term.child(0).facts().computes;
    const Symbolic source = term.primitive() == Primitive::Generate
                                ? Symbolic::of([](const Expr& index) { return index; })
                                : value(term.child(1), scope, is_view ? use : Use::Read);
    const bool is_loop = !is_view || term.primitive() == Primitive::MapPar;
    return Symbolic::of([=, this](const Expr& index) {
      if (use == Use::Written && is_loop) builder_.enter_loop(index, term.type().length(), term.primitive());
      return value(term.child(0), with(scope, {source.at(index)}), use);
    });
  }

  Symbolic elements_of(const Term& fold, const Scope& scope) {
    // The fold reads each element once, so a plain map needs no memory before it.
    const Term& elements = fold.child(2);
    if (elements.primitive() == Primitive::Map) return mapped(elements, scope, Use::Read);
    return holds_partial_results(elements) ? folded(elements, scope) : value(elements, scope, Use::Read);
  }

  /// One of `steps_of(fold)`.
  Symbolic innermost_step(const Term& fold, const Scope& scope, const Symbolic& so_far, const Expr& step) {
    const Size inner = continues_inside(fold) ? steps_of(fold.child(0)) : 1;
    const Scope inside =
        with(scope, {so_far, elements_of(fold, scope).at(builder_.indices().high(step, inner))});
    return continues_inside(fold)
               ? innermost_step(fold.child(0), inside, so_far, builder_.indices().low(step, inner))
               : value(fold.child(0), inside, Use::Written);
  }

  Symbolic folded(const Term& term, const Scope& scope) {
    const StageBuilder::Fold fold{
        term.primitive(), term.type(), term.child(2).type().length(), value(term.child(1), scope, Use::Read),
        [=, this, source = elements_of(term, scope)](const Symbolic& so_far, const Expr& step) {
          return value(term.child(0), with(scope, {so_far, source.at(step)}), Use::Written);
        }};
    StageBuilder::Fold flattened = fold;
    flattened.length = steps_of(term);
    flattened.step = [=, this](const Symbolic& so_far, const Expr& step) {
      return innermost_step(term, scope, so_far, step);
    };
    const auto whole = std::make_shared<std::optional<Symbolic>>();
    return Symbolic::lazily(term.type(), [=, this](const Symbolic::Path& path) {
      if (std::optional<Expr> number = builder_.reduction(fold, path)) return *number;
      if (!*whole) *whole = builder_.recurrence(flattened);
      return (*whole)->follow(path);
    });
  }

  Symbolic arithmetic(const Term& term, const Scope& scope, Use use) {
    std::vector<Symbolic> operands;
    for (const Term& child : term.children()) operands.push_back(value(child, scope, Use::Read));
    return Symbolic::lazily(term.type(), [=, this](const Symbolic::Path& lane) {
      count_step();
      if (use == Use::Written && !lane.empty())
        builder_.enter_loop(lane.front(), term.type().length(), Primitive::MapVec);
      std::vector<Expr> numbers;
      numbers.reserve(operands.size());
      for (const Symbolic& operand : operands) numbers.push_back(operand.follow(lane));
      return Expr::make(info(term.primitive()).arithmetic.value_or(Op::Add), std::move(numbers));
    });
  }

  StageBuilder builder_;
  std::unordered_map<Term, Symbolic> closed_;
  int steps_ = 0;
};

}  // namespace

Trace trace(const Term& term) { return Tracer().run(term); }

}  // namespace lw::rise
