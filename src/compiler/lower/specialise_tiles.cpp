// Makes a version of each tile for the interior and for each edge, so that its extents are constants.
//
//   for o in 0 .. 17:                          =>  for o in 0 .. 17:
//     unroll i in 0 .. min(6, 100 - 6 o): ...        if o < 16: unroll i in 0 .. 6: ...
//                                                    else: unroll i in 0 .. 4: ...

#include <algorithm>
#include <set>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"
#include "support/base/arithmetic.h"

namespace lw::lower {
namespace {

// A tile gets about this many versions at most: enough for the edges and corners of a 3 x 3 window.
constexpr int64_t kMaxVersions = 18;
constexpr size_t kMaxCasesPerIndex = 5;
constexpr size_t kMaxIndices = 5;
// Where one version serves this share of the tiles, the others are kept small rather than fast.
constexpr double kShareOfUsualTiles = 0.7;

bool is_tile_loop(const For& loop) {
  return loop.kind == LoopKind::Unrolled || loop.kind == LoopKind::Vector ||
         loop.kind == LoopKind::Tensorized;
}

bool is_clamp(const Expr& expr) {
  return (expr.op() == Op::Min || expr.op() == Op::Max) && expr.type() == DType::I64;
}

/// A sum of the loops around a tile, and where its value changes what the tile does.
struct Index {
  Linear form;
  Interval values;
  /// The values at which a new case starts.
  std::set<int64_t> cuts;
  /// How deep its innermost loop is.
  size_t depth = 0;
};

/// Finds the indices on which the extents and conditions inside one tile depend.
class IndexFinder {
 public:
  explicit IndexFinder(const std::vector<Symbol>& loops_around) : loops_around_(loops_around) {}

  std::vector<Index> indices;

  void scan(Body& body, const Ranges& ranges) {
    for (Stmt& stmt : body) {
      if (auto* loop = stmt.as<For>()) {
        scan_loop(*loop, ranges);
        continue;
      }
      for (const Expr* root : exprs_of(stmt)) {
        visit(*root, [&](const Expr& expr) {
          if (const auto slack = slack_of(expr)) add_test(*slack, ranges);
          if (is_clamp(expr)) add_clamp(expr, ranges);
        });
      }
      for (Body* inner : bodies_of(stmt)) scan(*inner, ranges);
    }
  }

 private:
  void scan_loop(For& loop, const Ranges& around) {
    if (!is_tile_loop(loop)) return scan(loop.body, around);
    Ranges ranges = around;
    const int64_t first = around.of(loop.begin).lo;
    ranges.set(loop.var, {first, std::max(first, around.of(loop.end).hi - 1)});
    tile_loops_.push_back(loop.var);
    if (loop.kind == LoopKind::Vector) vector_loop_ = loop.var;
    add_bound(loop.begin, Op::Max, Expr::var(loop.var), ranges);
    add_bound(loop.end, Op::Min, Expr::var(loop.var), ranges);
    scan(loop.body, ranges);
    tile_loops_.pop_back();
  }

  /// A clamp that differs from lane to lane turns a plain load into a gather, so the interior is rid of it.
  void add_clamp(const Expr& clamp, const Ranges& ranges) {
    const size_t side = mentions(clamp.arg(0), vector_loop_) ? 0 : 1;
    if (!mentions(clamp.arg(side), vector_loop_)) return;
    Expr index = clamp.arg(side);
    while (is_clamp(index)) index = Expr(index.arg(mentions(index.arg(0), vector_loop_) ? 0 : 1));
    const Expr& limit = clamp.arg(1 - side);
    add_test(Linear::of(clamp.op() == Op::Max ? index - limit : limit - index), ranges);
  }

  void add_bound(const Expr& bound, Op joined_by, const Expr& var, const Ranges& ranges) {
    if (bound.op() != joined_by)
      return add_test(Linear::of(joined_by == Op::Max ? var - bound : bound - var - 1), ranges);
    for (const Expr& side : bound.args()) add_bound(side, joined_by, var, ranges);
  }

  /// The depth of the innermost loop in an atom; nothing if it is not made of the given loops alone.
  static std::optional<size_t> depth_among(const Expr& atom, const std::vector<Symbol>& loops) {
    size_t depth = 0;
    visit(atom, [&](const Expr& expr) {
      if (expr.is_load()) depth = loops.size();
      if (expr.op() == Op::Var)
        depth = std::max<size_t>(depth, std::ranges::find(loops, expr.name()) - loops.begin());
    });
    return depth < loops.size() ? std::optional(depth) : std::nullopt;
  }

  /// Notes where `slack >= 0` goes from holding nowhere in the tile to holding everywhere.
  void add_test(const Linear& slack, const Ranges& ranges) {
    if (!ranges.of(slack).is_bounded()) return;
    Linear outer;
    Linear inner{.constant = slack.constant};
    size_t depth = 0;
    for (const auto& [atom, scale] : slack.terms) {
      const auto found = depth_among(atom, loops_around_);
      if (!found && !depth_among(atom, tile_loops_)) return;
      (found ? outer : inner).add_term(atom, scale);
      depth = std::max(depth, found.value_or(0));
    }
    if (outer.terms.empty()) return;

    const int64_t scale = outer.common_scale();
    const auto [least, most] = ranges.of(inner);
    const Interval changing = scale > 0 ? Interval{ceil_div(-most, scale), ceil_div(-least, scale)}
                                        : Interval{floor_div(least, -scale) + 1, floor_div(most, -scale) + 1};
    const Linear form = outer.primitive();
    const Interval values = ranges.of(form);
    for (int64_t cut = std::max(changing.lo, values.lo + 1); cut <= std::min(changing.hi, values.hi); ++cut) {
      auto index = std::ranges::find(indices, form, &Index::form);
      if (index == indices.end()) index = indices.insert(index, {form, values, {}, depth});
      index->cuts.insert(cut);
    }
  }

  const std::vector<Symbol>& loops_around_;
  std::vector<Symbol> tile_loops_;
  Symbol vector_loop_;
};

Interval longest_case(const Index& index) {
  Interval longest{index.values.lo, *index.cuts.begin() - 1};
  for (auto cut = index.cuts.begin(); cut != index.cuts.end(); ++cut) {
    const Interval next{*cut, std::next(cut) == index.cuts.end() ? index.values.hi : *std::next(cut) - 1};
    if (next.hi - next.lo > longest.hi - longest.lo) longest = next;
  }
  return longest;
}

/// Whether an unrolled loop only adds further terms to sums, and picks no entries of a table.
bool only_adds_terms(const For& loop) {
  bool adds = true;
  bool holds_tile = false;
  const auto picks_entry = [&](const Expr& expr) {
    const std::optional<Linear> slack = slack_of(expr);
    if (slack && slack->terms.size() == 1 && mentions(expr, loop.var)) adds = false;
  };
  visit(loop.body, [&](const Stmt& stmt) {
    holds_tile = holds_tile || (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Unrolled);
    if (const auto* store = stmt.as<Store>()) {
      adds = adds && !mentions(store->items.front().offset, loop.var);
      visit(store->items.front().value, picks_entry);
    }
  });
  return adds && holds_tile;
}

/// Makes a serial loop of a tile's outermost unrolled reduction loop. The sums still stay in registers.
bool roll_a_reduction(Body& body) {
  return std::ranges::any_of(body, [](Stmt& stmt) {
    if (For* loop = stmt.as<For>(); loop != nullptr && loop->kind == LoopKind::Unrolled) {
      if (only_adds_terms(*loop)) loop->kind = LoopKind::Serial;
      return loop->kind == LoopKind::Serial;
    }
    return std::ranges::any_of(bodies_of(stmt), [](Body* inner) { return roll_a_reduction(*inner); });
  });
}

class Specialiser {
 public:
  void walk(Body& body, const Ranges& ranges) {
    Body result;
    for (Stmt& stmt : body) {
      const auto* loop = stmt.as<For>();
      const auto* allocation = stmt.as<Allocate>();
      if ((loop != nullptr && is_tile_loop(*loop)) ||
          (allocation != nullptr && allocation->is_register_tile)) {
        append(result, versions(just(std::move(stmt)), ranges, kMaxVersions, {}));
      } else {
        walk_inside(stmt, ranges);
        result.push_back(std::move(stmt));
      }
    }
    body = std::move(result);
  }

 private:
  void walk_inside(Stmt& stmt, const Ranges& ranges) {
    if (auto* loop = stmt.as<For>()) {
      // An unrolled loop's variable is about to be a constant, so it needs no versions of its own.
      const bool counts = !is_tile_loop(*loop);
      if (counts) loops_.push_back(loop->var);
      walk(loop->body, ranges_inside(*loop, ranges));
      if (counts) loops_.pop_back();
    } else if (auto* branch = stmt.as<If>()) {
      walk(branch->then, ranges_where(branch->condition, true, ranges));
      walk(branch->otherwise, ranges_where(branch->condition, false, ranges));
    } else if (auto* allocation = stmt.as<Allocate>()) {
      walk(allocation->body, ranges);
    }
  }

  Body versions(Body tile, const Ranges& ranges, int64_t budget, std::vector<Linear> settled) {
    IndexFinder finder(loops_);
    finder.scan(tile, ranges);
    std::erase_if(finder.indices, [&](const Index& index) {
      return std::ranges::count(settled, index.form) + std::ranges::count(settled_around_, index.form) > 0;
    });
    if (finder.indices.empty() || settled.size() + settled_around_.size() >= kMaxIndices) {
      // Loops inside the tile may hold smaller tiles, whose edges depend on them.
      settled.insert(settled.end(), settled_around_.begin(), settled_around_.end());
      std::swap(settled, settled_around_);
      for (Stmt& stmt : tile) walk_inside(stmt, ranges);
      std::swap(settled, settled_around_);
      return tile;
    }

    // Outermost first, so that partition_loops can lift each test to its own loop.
    const Index& index = *std::ranges::min_element(finder.indices, {}, &Index::depth);
    const Expr value = index.form.expr();
    const auto [first, last] = longest_case(index);
    const Expr usual = simplify(value >= first && value <= last, ranges);
    const std::vector<Linear> settled_before = settled;
    settled.push_back(index.form);
    const auto version_where = [&](const Ranges& known, int64_t share) {
      Body copy = tile;
      simplify_stmts(copy, known);
      return versions(std::move(copy), known, share, settled);
    };

    const double usual_share =
        static_cast<double>(last - first + 1) / static_cast<double>(index.values.hi - index.values.lo + 1);
    if (Body rolled = tile; !is_rolled_ && usual_share >= kShareOfUsualTiles && roll_a_reduction(rolled)) {
      Body common = version_where(ranges_where(usual, true, ranges), budget);
      const Ranges at_edge = ranges_where(usual, false, ranges);
      simplify_stmts(rolled, at_edge);
      is_rolled_ = true;
      Body rare = versions(std::move(rolled), at_edge, budget, settled_before);
      is_rolled_ = false;
      return just(If{usual, std::move(common), std::move(rare)});
    }

    const auto cases = static_cast<int64_t>(index.cuts.size() + 1);
    if (index.cuts.size() >= kMaxCasesPerIndex || cases > std::max<int64_t>(budget, 2)) {
      return just(If{usual, version_where(ranges_where(usual, true, ranges), budget / 2),
                     version_where(ranges_where(usual, false, ranges), 1)});
    }
    Body result;
    Body* rest = &result;
    Ranges remaining = ranges;
    for (const int64_t cut : index.cuts) {
      const Expr below = value < cut;
      rest->emplace_back(If{below, version_where(ranges_where(below, true, remaining), budget / cases)});
      rest = &rest->back().as<If>()->otherwise;
      remaining.assume(below, false);
    }
    *rest = version_where(remaining, budget / cases);
    return result;
  }

  std::vector<Symbol> loops_;
  /// Indices that an enclosing tile already has versions for.
  std::vector<Linear> settled_around_;
  bool is_rolled_ = false;
};

}  // namespace

void specialise_tiles(Body& body) { Specialiser().walk(body, {}); }

}  // namespace lw::lower
