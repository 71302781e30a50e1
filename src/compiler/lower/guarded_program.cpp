#include "compiler/lower/guarded_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/ir/traverse.h"
#include "support/runtime/memory.h"

namespace lw::lower {
namespace {

using Place = Buffer::Place;
using Renaming = std::map<Symbol, Symbol>;

void rename_buffers(Body& body, const Renaming& names) {
  map_exprs(body, [&](const Expr& root) {
    return rewrite(root, [&](const Expr& expr) {
      return expr.is_load() ? Expr::load(names.at(expr.name()), expr.type(), expr.args(), expr.op()) : expr;
    });
  });
  rewrite(body, [&](Stmt stmt) {
    if (auto* allocation = stmt.as<Allocate>()) allocation->buffer = names.at(allocation->buffer);
    if (auto* prefetch = stmt.as<Prefetch>()) prefetch->buffer = names.at(prefetch->buffer);
    if (auto* multiply = stmt.as<Multiply>()) multiply->sums = names.at(multiply->sums);
    if (auto* store = stmt.as<Store>()) {
      for (Store::Item& item : store->items) item.buffer = names.at(item.buffer);
    }
    return just(std::move(stmt));
  });
}

/// Gives `whole` the buffers and the load-time work of `part`, and returns what the part runs. Its arguments
/// become those of `whole`, and its other buffers get names that start with `prefix`.
Body absorb(Program& whole, Program part, Symbol prefix) {
  Signature& signature = whole.signature;
  Renaming names;
  for (Buffer& buffer : part.buffers) {
    if (buffer.place == Place::Argument) {
      names.emplace(buffer.name, whole.buffers[names.size()].name);
      continue;
    }
    buffer.name = names.emplace(buffer.name, prefix.dot(buffer.name.str())).first->second;
    if (buffer.place == Place::Workspace) buffer.offset += signature.common_bytes;
    if (buffer.place == Place::PerWorker) buffer.offset += signature.per_worker_bytes;
    whole.buffers.push_back(buffer);
  }
  signature.common_bytes += part.signature.common_bytes;
  signature.per_worker_bytes += part.signature.per_worker_bytes;
  std::ranges::copy(part.signature.prepared_bytes, std::back_inserter(signature.prepared_bytes));
  signature.prepared_key += part.signature.prepared_key;

  rename_buffers(part.prepare, names);
  rename_buffers(part.run, names);
  append(whole.prepare, std::move(part.prepare));
  return std::move(part.run);
}

/// The same program, which packs its weights in the workspace each time that it runs.
Program unprepared(Program program) {
  Signature& signature = program.signature;
  for (Buffer& buffer : program.buffers) {
    if (buffer.place != Place::Prepared) continue;
    buffer.place = Place::Workspace;
    buffer.offset = signature.common_bytes;
    signature.common_bytes +=
        ceil_div(static_cast<int64_t>(buffer.bytes()), int64_t{LW_ALIGNMENT}) * LW_ALIGNMENT;
    append(program.prepare, std::exchange(program.run, {}));
    program.run = just(Allocate{buffer.name, false, std::exchange(program.prepare, {})});
  }
  signature.prepared_bytes.clear();
  signature.prepared_key.clear();
  return program;
}

}  // namespace

Program guarded_program(Program guard, Program variant, Program fallback) {
  const auto is_argument = [](const Buffer& buffer) { return buffer.place == Place::Argument; };
  const Symbol prefix = "%guard";
  Buffer& output = *std::prev(std::ranges::find_if_not(guard.buffers, is_argument));
  output.place = Place::Stack;
  const Expr holds = Expr::load(prefix.dot(output.name.str()), output.type, {0});

  Program whole = std::move(variant);
  Body run = absorb(whole, std::move(guard), prefix);
  // It hardly ever runs, so it is not worth a copy of the weights.
  Body otherwise = absorb(whole, unprepared(std::move(fallback)), "%fallback");
  run.emplace_back(If{holds, std::move(whole.run), std::move(otherwise)});
  whole.run = just(Allocate{holds.name(), false, std::move(run)});
  std::ranges::stable_partition(whole.buffers, [&](const Buffer& buffer) {
    return is_argument(buffer) || buffer.place == Place::Prepared;
  });
  return whole;
}

}  // namespace lw::lower
