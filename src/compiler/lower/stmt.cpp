#include "compiler/lower/stmt.h"

namespace lw::lower {

Symbol lane() {
  static const Symbol name = "%lane";
  return name;
}

Symbol thread_number() {
  static const Symbol name = "%thread";
  return name;
}

std::vector<Body*> bodies_of(Stmt& stmt) {
  if (auto* launch = stmt.as<Launch>()) return {&launch->body};
  if (auto* loop = stmt.as<For>()) return {&loop->body};
  if (auto* branch = stmt.as<If>()) return {&branch->then, &branch->otherwise};
  if (auto* allocation = stmt.as<Allocate>()) return {&allocation->body};
  return {};
}

std::vector<const Body*> bodies_of(const Stmt& stmt) {
  const std::vector<Body*> bodies = bodies_of(const_cast<Stmt&>(stmt));
  return {bodies.begin(), bodies.end()};
}

std::vector<Expr*> exprs_of(Stmt& stmt) {
  if (auto* loop = stmt.as<For>()) return {&loop->begin, &loop->end};
  if (auto* branch = stmt.as<If>()) return {&branch->condition};
  if (auto* prefetch = stmt.as<Prefetch>()) return {&prefetch->offset};
  std::vector<Expr*> exprs;
  if (auto* store = stmt.as<Store>()) {
    for (Store::Item& item : store->items) exprs.insert(exprs.end(), {&item.offset, &item.value});
  }
  if (auto* multiply = stmt.as<Multiply>()) {
    for (std::vector<Expr>* list : {&multiply->offsets, &multiply->rows, &multiply->panels}) {
      for (Expr& expr : *list) exprs.push_back(&expr);
    }
  }
  return exprs;
}

void visit(const Body& body, const std::function<void(const Stmt&)>& visitor) {
  for (const Stmt& stmt : body) {
    visitor(stmt);
    for (const Body* inner : bodies_of(stmt)) visit(*inner, visitor);
  }
}

void map_exprs(Body& body, const std::function<Expr(const Expr&)>& change) {
  for (Stmt& stmt : body) {
    for (Expr* expr : exprs_of(stmt)) *expr = change(*expr);
    for (Body* inner : bodies_of(stmt)) map_exprs(*inner, change);
  }
}

void rewrite(Body& body, const std::function<Body(Stmt)>& rule) {
  Body result;
  for (Stmt& stmt : body) {
    for (Body* inner : bodies_of(stmt)) rewrite(*inner, rule);
    append(result, rule(std::move(stmt)));
  }
  body = std::move(result);
}

void append(Body& body, Body more) {
  body.insert(body.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

Body only_if(const std::optional<Expr>& condition, Body body) {
  return condition ? just(If{*condition, std::move(body)}) : std::move(body);
}

Body just(Stmt stmt) {
  Body body;
  body.push_back(std::move(stmt));
  return body;
}

}  // namespace lw::lower
