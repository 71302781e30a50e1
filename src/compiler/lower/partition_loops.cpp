// Cuts a loop where a condition in it changes, so that neither part tests it.
//
//   for o in 0 .. 17:       =>  for o in 0 .. 16: A
//     if o < 16: A else: B      for o in 16 .. 17: B

#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

Body partitioned(For loop) {
  if (loop.body.empty()) return {};
  If* branch = loop.kind == LoopKind::Serial && loop.body.size() == 1 ? loop.body[0].as<If>() : nullptr;
  if (branch == nullptr) return just(std::move(loop));
  const auto part = [&](const Expr& begin, const Expr& end, Body& body) {
    return partitioned({.var = loop.var,
                        .begin = begin,
                        .end = end,
                        .kind = loop.kind,
                        .body = std::move(body),
                        .sweep = loop.sweep});
  };
  if (!mentions(branch->condition, loop.var)) {
    return just(If{branch->condition, part(loop.begin, loop.end, branch->then),
                   part(loop.begin, loop.end, branch->otherwise)});
  }

  const std::optional<Turn> turn = turn_of(branch->condition, loop.var);
  if (!turn) return just(std::move(loop));
  Body result = part(loop.begin, minimum(loop.end, turn->at),
                     turn->holds_from_there ? branch->otherwise : branch->then);
  append(result, part(maximum(loop.begin, turn->at), loop.end,
                      turn->holds_from_there ? branch->then : branch->otherwise));
  return result;
}

}  // namespace

std::optional<Turn> turn_of(const Expr& comparison, Symbol variable) {
  std::optional<Linear> slack = slack_of(comparison);
  const int64_t slope = slack ? slack->slope(variable).value_or(0) : 0;
  if (!slack || slope == 0) return std::nullopt;
  const Expr rest = slack->add_term(Expr::var(variable), -slope).expr();
  return Turn{slope > 0 ? (slope - 1 - rest) / slope : rest / -slope + 1, slope > 0};
}

void partition_loops(Body& body) {
  rewrite(body, [](Stmt stmt) {
    auto* loop = stmt.as<For>();
    return loop != nullptr ? partitioned(std::move(*loop)) : just(std::move(stmt));
  });
}

}  // namespace lw::lower
