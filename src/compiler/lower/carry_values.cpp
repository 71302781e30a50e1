// Hands a value from one iteration to the next in a register. A trip through memory would make the chain of
// dependences two or three times as long.
//
//   for i in 1 .. n:           =>  kept = P[0]
//     P[i] = P[i - 1] + X[i]       for i in 1 .. n: P[i] = kept = kept + X[i]

#include <algorithm>
#include <map>
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

// A filter of the fourth order.
constexpr int64_t kMostIterationsBack = 4;
constexpr size_t kMostStatements = 64;

/// The store that last wrote what a load reads.
struct Source {
  size_t statement;
  size_t item;
  int64_t iterations_back;
};

class Carrier {
 public:
  Carrier(For loop, std::vector<Buffer>& buffers) : loop_(std::move(loop)), buffers_(buffers) {}

  Body carry() && {
    Body changed = loop_.body;
    for (size_t position = 0; position < changed.size(); ++position) {
      for (Store::Item& item : changed[position].as<Store>()->items) {
        for (const Expr& load : certain_loads(item.value)) {
          const std::optional<Source> source = find_source(load, position);
          if (!source) continue;
          const Expr kept = register_for(*source, load);
          item.value = rewrite(item.value, [&](const Expr& expr) { return expr == load ? kept : expr; });
        }
      }
    }
    if (registers_.empty()) return just(std::move(loop_));

    Body body;
    for (const auto& [place, history] : registers_) {
      const Store& store = store_at(place.first);
      const Store::Item& item = store.items[place.second];
      const auto copy = [&](const Expr& to, const Expr& value) {
        return Store{{{to.name(), to.arg(0), value}}, store.lanes};
      };
      std::vector<Store::Item>& items = changed[place.first].as<Store>()->items;
      items.push_back(copy(history.front(), items[place.second].value).items.front());
      for (size_t back = history.size() - 1; back > 0; --back) {
        const Expr offset = simplify(substitute(item.offset, {{loop_.var, loop_.begin - back}}));
        body.emplace_back(copy(history[back], Expr::load(item.buffer, item.value.type(), {offset})));
        changed.emplace_back(copy(history[back], history[back - 1]));
      }
    }
    const Expr runs = simplify(loop_.begin < loop_.end);
    loop_.body = std::move(changed);
    body.emplace_back(std::move(loop_));
    for (const auto& [place, history] : registers_) {
      for (const Expr& each : history) body = just(Allocate{each.name(), false, std::move(body)});
    }
    return runs == boolean(true) ? body : only_if(runs, std::move(body));
  }

 private:
  [[nodiscard]] const Store& store_at(size_t position) const { return *loop_.body[position].as<Store>(); }

  /// Goes back through the stores. Nothing if one may overwrite a part of the value, or none writes it.
  [[nodiscard]] std::optional<Source> find_source(const Expr& load, size_t position) const {
    const int lanes = store_at(position).lanes;
    const std::optional<int64_t> stride = Linear::of(load.arg(0)).slope(lane());
    if (!stride || loads_in(load).size() > 1 || (lanes > 1 && stride == 0)) return std::nullopt;
    for (int64_t back = 0; back <= kMostIterationsBack; ++back) {
      for (size_t statement = back == 0 ? position : loop_.body.size(); statement-- > 0;) {
        const Store& store = store_at(statement);
        const auto item = std::ranges::find(store.items, load.name(), &Store::Item::buffer);
        if (item == store.items.end()) continue;
        const Expr written = substitute(item->offset, {{loop_.var, Expr::var(loop_.var) - back}});
        const std::optional<int64_t> apart = simplify(written - load.arg(0)).as_integer();
        if (apart == 0 && store.lanes == lanes)
          return Source{statement, static_cast<size_t>(item - store.items.begin()), back};
        const int64_t most_lanes = std::max(lanes, store.lanes);
        if (!apart || *apart == 0 ||
            (stride != 0 && *apart % *stride == 0 && std::abs(*apart / *stride) < most_lanes))
          return std::nullopt;
      }
    }
    return std::nullopt;
  }

  Expr register_for(const Source& source, const Expr& load) {
    std::vector<Expr>& history = registers_[{source.statement, source.item}];
    while (std::ssize(history) <= source.iterations_back)
      history.push_back(add_register(buffers_, load, store_at(source.statement).lanes));
    return history[source.iterations_back];
  }

  For loop_;
  std::vector<Buffer>& buffers_;
  /// By statement and item: what it has stored in this iteration, in the one before, and so on.
  std::map<std::pair<size_t, size_t>, std::vector<Expr>> registers_;
};

}  // namespace

Expr add_register(std::vector<Buffer>& buffers, const Expr& like, int lanes) {
  const Symbol name = like.name().dot(fmt::format("%kept{}", buffers.size()));
  buffers.push_back({name, like.type(), lanes, Buffer::Place::Stack});
  return Expr::load(name, like.type(), {lanes == 1 ? Expr(0) : Expr::var(lane())});
}

void carry_values(Body& body, std::vector<Buffer>& buffers) {
  rewrite(body, [&](Stmt stmt) {
    For* loop = stmt.as<For>();
    const auto is_store = [](const Stmt& each) { return each.as<Store>() != nullptr; };
    if (loop == nullptr || loop->sweep != Sweep::Serial || loop->body.size() > kMostStatements ||
        !std::ranges::all_of(loop->body, is_store))
      return just(std::move(stmt));
    return Carrier(std::move(*loop), buffers).carry();
  });
}

}  // namespace lw::lower
