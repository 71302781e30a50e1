#include "compiler/schedule/dependences.h"

#include <fmt/format.h>
#include <isl/cpp.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// Coordinates in isl's text: the `i`th name is written as the letter followed by `i`.
struct Point {
  char letter;
  std::vector<Symbol> names;

  [[nodiscard]] std::string at(size_t position) const { return fmt::format("{}{}", letter, position); }

  [[nodiscard]] std::string tuple() const {
    std::vector<std::string> all(names.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = at(i);
    return fmt::format("[{}]", fmt::join(all, ", "));
  }

  /// Nothing if the index is not quasi-affine.
  [[nodiscard]] std::optional<std::string> text_of(const Expr& index) const {
    const Linear sum = Linear::of(index);
    std::string text = std::to_string(sum.constant);
    for (const auto& [atom, scale] : sum.terms) {
      const auto part = text_of_atom(atom);
      if (!part) return std::nullopt;
      text += fmt::format(" + {} * ({})", scale, *part);
    }
    return text;
  }

  [[nodiscard]] std::optional<std::string> text_of_atom(const Expr& atom) const {
    const Op op = atom.op();
    if (op == Op::Var) return at(std::ranges::find(names, atom.name()) - names.begin());
    if ((op != Op::Div && op != Op::Mod) || atom.arg(1).as_integer().value_or(0) <= 0) return std::nullopt;
    const auto dividend = text_of(atom.arg(0));
    if (!dividend) return std::nullopt;
    const int64_t divisor = atom.arg(1).value().integer();
    return op == Op::Div ? fmt::format("floor(({}) / {})", *dividend, divisor)
                         : fmt::format("({}) mod {}", *dividend, divisor);
  }
};

constexpr std::string_view kSkewFirst = "skew the loops first";

using Conditions = std::vector<std::string>;
using Context = std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)>;

Point iteration_of(char letter, const Path& path) {
  Point point{letter, std::vector<Symbol>(path.size())};
  std::ranges::transform(path, point.names.begin(), &Loop::var);
  return point;
}

Point element_of(char letter, const Stage& stage) {
  Point point{letter, std::vector<Symbol>(stage.axes.size())};
  std::ranges::transform(stage.axes, point.names.begin(), &Axis::name);
  return point;
}

isl::map relation(isl::ctx context, const Point& a, const Point& b, const Conditions& conditions) {
  return isl::map(context, fmt::format("{{ {} -> {} : 0 = 0 {} {} }}", a.tuple(), b.tuple(),
                                       conditions.empty() ? "" : "and", fmt::join(conditions, " and ")));
}

Conditions equal_before(const Point& a, const Point& b, size_t end) {
  Conditions conditions(end);
  for (size_t d = 0; d < end; ++d) conditions[d] = fmt::format("{} = {}", a.at(d), b.at(d));
  return conditions;
}

/// From each element of a stage to the iterations in which a block may touch it, at `indices` of its loops.
isl::map times_of(isl::ctx context, const Stage& stage, const PlacedBlock& placed,
                  std::span<const Expr> indices) {
  const Point element = element_of('a', stage);
  const Point iteration = iteration_of('s', placed.path);
  Conditions conditions;
  conditions.reserve(placed.path.size());
  for (size_t d = 0; d < placed.path.size(); ++d) {
    conditions.push_back(fmt::format("0 <= {} < {}", iteration.at(d), placed.path[d]->extent));
  }
  for (const Expr& guard : placed.block->guards) {
    if (const auto text = iteration.text_of(simplify(guard))) conditions.push_back(*text + " >= 0");
  }
  for (size_t d = 0; d < stage.axes.size(); ++d) {
    if (const auto text = iteration.text_of(simplify(indices[d])))
      conditions.push_back(element.at(d) + " = " + *text);
  }
  return relation(context, element, iteration, conditions);
}

/// Pairs of iterations, the first of which must run before the second.
struct Order {
  isl::map pairs;
  Point first;
  Point second;

  /// Whether some pair agrees in the outer `depth` loops, and compares so in the next.
  [[nodiscard]] bool has_pair(size_t depth, std::string_view comparison) const {
    Conditions conditions = equal_before(first, second, depth);
    conditions.push_back(fmt::format("{} {} {}", first.at(depth), comparison, second.at(depth)));
    return !pairs.intersect(relation(pairs.ctx(), first, second, conditions)).is_empty();
  }

  /// `loops` are around both iterations.
  void require_kept(std::span<const Loop* const> loops, std::string_view dependence, std::string_view remedy,
                    std::string_view remedy_for_concurrency, bool within_statement) const {
    for (size_t d = 0; d < loops.size(); ++d) {
      const Loop& loop = *loops[d];
      if (has_pair(d, ">"))
        fail("{}, and the loop {} would run them out of order; {}", dependence, loop.var, remedy);
      // Between statements a vector keeps the order: one stores all its lanes before the next loads any.
      const bool concurrent = loop.kind == LoopKind::Parallel || is_bound(loop.kind) ||
                              (loop.kind == LoopKind::Vector && within_statement);
      if (concurrent && has_pair(d, "<")) {
        fail("{}{} {}: {}, so one iteration depends on another; {}", is_bound(loop.kind) ? "bind_" : "",
             loop.kind == LoopKind::Vector ? "vectorize" : keyword_of(loop.kind), loop.var, dependence,
             is_bound(loop.kind) ? "bind only independent loops" : remedy_for_concurrency);
      }
    }
  }
};

std::string reading_text(const Stage& reader, const Expr& load) {
  return fmt::format("{} reads {}", to_text(Expr::load(reader.name(), load.type(), vars_of(reader.axes))),
                     to_text(load));
}

class DependenceChecker {
 public:
  DependenceChecker(isl::ctx context, const PlacedBlock& placed)
      : context_(context),
        placed_(placed),
        stage_(placed.block->stage),
        from_(element_of('a', stage_)),
        to_(element_of('b', stage_)),
        time_of_(times_of(context, stage_, placed, placed.block->bindings)) {}

  void check(const std::optional<Storage::Cut>& ring) const {
    std::optional<isl::map> overwrites;
    if (ring) {
      overwrites = find_overwrites(*ring);
      require_kept(*overwrites, fmt::format("the slices of {} share a ring", stage_.name()),
                   "keep more slices");
    }
    for (const Expr& load : placed_.block->loads_of(stage_)) {
      const isl::map reads = find_reads(load);
      const std::string reading = reading_text(stage_, load);
      require_kept(reads.reverse(), reading,
                   stage_.axes.size() > 1 ? kSkewFirst : "leave it serial and in order");
      if (!overwrites) continue;
      // A point may overwrite what it reads itself.
      const isl::map same = relation(context_, from_, to_, equal_before(from_, to_, from_.names.size()));
      require_kept(reads.apply_range(*overwrites).subtract(same), reading + ", which the ring overwrites",
                   "keep more slices");
    }
  }

 private:
  /// From each point to those that it may read: earlier ones, as validation has shown.
  [[nodiscard]] isl::map find_reads(const Expr& load) const {
    Conditions conditions;
    for (size_t d = 0; d < stage_.axes.size(); ++d) {
      conditions.push_back(fmt::format("0 <= {} < {}", to_.at(d), stage_.axes[d].extent));
      if (const auto index = from_.text_of(load.arg(d))) conditions.push_back(to_.at(d) + " = " + *index);
    }
    const isl::map reads = relation(context_, from_, to_, conditions);
    return reads.intersect(isl::manage(isl_map_lex_gt(reads.domain().space().release())));
  }

  /// From each point to the later ones that are stored in its place.
  [[nodiscard]] isl::map find_overwrites(Storage::Cut ring) const {
    Conditions conditions = equal_before(from_, to_, from_.names.size());
    conditions[ring.dimension] = fmt::format("{0} < {1} and ({1} - {0}) mod {2} = 0",
                                             from_.at(ring.dimension), to_.at(ring.dimension), ring.size);
    return relation(context_, from_, to_, conditions);
  }

  /// `order` leads from points to those that must run after them.
  void require_kept(const isl::map& order, std::string_view dependence, std::string_view remedy) const {
    const Order times{order.apply_domain(time_of_).apply_range(time_of_), iteration_of('s', placed_.path),
                      iteration_of('t', placed_.path)};
    const std::string_view wavefronts =
        "choose another loop, or skew the loops and run one inside a wavefront";
    times.require_kept(placed_.path, dependence, remedy, remedy == kSkewFirst ? wavefronts : remedy, true);
  }

  isl::ctx context_;
  const PlacedBlock& placed_;
  const Stage& stage_;
  Point from_;
  Point to_;
  isl::map time_of_;
};

}  // namespace

void check_dependences(const PlacedBlock& placed, const std::optional<Storage::Cut>& ring) {
  const Context context(isl_ctx_alloc(), isl_ctx_free);
  DependenceChecker(context.get(), placed).check(ring);
}

void check_merged(const PlacedBlock& producer, const PlacedBlock& reader) {
  const Context context(isl_ctx_alloc(), isl_ctx_free);
  const Stage& stage = producer.block->stage;
  const std::span<const Loop* const> shared(producer.path.begin(),
                                            std::ranges::mismatch(producer.path, reader.path).in1);
  const isl::map writes = times_of(context.get(), stage, producer, producer.block->bindings);
  for (const Expr& load : reader.block->loads_of(stage)) {
    const isl::map reads = times_of(context.get(), stage, reader, reader.block->bind(load).args());
    const Order order{writes.reverse().apply_range(reads), iteration_of('s', producer.path),
                      iteration_of('t', reader.path)};
    const std::string dependence = reading_text(reader.block->stage, load);
    const std::string remedy =
        fmt::format("shift the loop of {} further before merging", reader.block->stage.name());
    order.require_kept(shared, dependence, remedy, "use compute ... at in place of merge", false);
    if (shared.back()->is_pipelined && order.has_pair(shared.size() - 1, "=")) {
      fail("pipeline {}: {} in the iteration that computes it; {}", shared.back()->var, dependence, remedy);
    }
  }
}

}  // namespace lw::inline schedule
