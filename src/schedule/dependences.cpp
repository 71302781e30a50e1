#include "schedule/dependences.h"

#include <fmt/format.h>
#include <isl/cpp.h>

#include <algorithm>

#include "base/error.h"
#include "ir/printer.h"
#include "ir/simplify.h"

namespace lw {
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

class DependenceChecker {
 public:
  DependenceChecker(isl::ctx context, const PlacedBlock& placed)
      : context_(context), placed_(placed), stage_(placed.block->stage) {
    for (const Axis& axis : stage_.axes) from_.names.push_back(axis.name);
    to_.names = from_.names;
    for (const Loop* loop : placed.path) earlier_.names.push_back(loop->var);
    later_.names = earlier_.names;
    time_of_ = find_times();
  }

  void check(const std::optional<Storage::Cut>& ring) const {
    std::optional<isl::map> overwrites;
    if (ring) {
      overwrites = find_overwrites(*ring);
      require_kept(*overwrites, fmt::format("the slices of {} share a ring", stage_.name()),
                   "keep more slices");
    }
    for (const Expr& load : placed_.block->loads_of(stage_)) {
      const isl::map reads = find_reads(load);
      const std::string reading = fmt::format("{} reads {}", to_text(own_element()), to_text(load));
      require_kept(reads.reverse(), reading, "skew the loops first");
      if (!overwrites) continue;
      // A point may overwrite what it reads itself.
      const isl::map same = relation(from_, to_, equal_before(from_, to_, from_.names.size()));
      require_kept(reads.apply_range(*overwrites).subtract(same), reading + ", which the ring overwrites",
                   "keep more slices");
    }
  }

 private:
  using Conditions = std::vector<std::string>;

  [[nodiscard]] Expr own_element() const {
    return Expr::load(stage_.name(), DType::F32, vars_of(stage_.axes));
  }

  [[nodiscard]] isl::map relation(const Point& a, const Point& b, const Conditions& conditions) const {
    return isl::map(context_, fmt::format("{{ {} -> {} : 0 = 0 {} {} }}", a.tuple(), b.tuple(),
                                          conditions.empty() ? "" : "and", fmt::join(conditions, " and ")));
  }

  static Conditions equal_before(const Point& a, const Point& b, size_t end) {
    Conditions conditions;
    for (size_t d = 0; d < end; ++d) conditions.push_back(fmt::format("{} = {}", a.at(d), b.at(d)));
    return conditions;
  }

  /// From each point of the stage to the iteration that computes it.
  [[nodiscard]] isl::map find_times() const {
    const auto text_of = [&](const Expr& index) {
      const auto text = earlier_.text_of(simplify(index));
      if (!text) internal_error("a binding is not quasi-affine");
      return *text;
    };
    Conditions conditions;
    for (size_t d = 0; d < placed_.path.size(); ++d) {
      conditions.push_back(fmt::format("0 <= {} < {}", earlier_.at(d), placed_.path[d]->extent));
    }
    for (const Expr& guard : placed_.block->guards) conditions.push_back(text_of(guard) + " >= 0");
    for (size_t d = 0; d < stage_.axes.size(); ++d) {
      conditions.push_back(fmt::format("{} = {}", from_.at(d), text_of(placed_.block->bindings[d])));
    }
    return relation(from_, earlier_, conditions);
  }

  /// From each point to those that it may read: earlier ones, as validation has shown.
  [[nodiscard]] isl::map find_reads(const Expr& load) const {
    Conditions conditions;
    for (size_t d = 0; d < stage_.axes.size(); ++d) {
      conditions.push_back(fmt::format("0 <= {} < {}", to_.at(d), stage_.axes[d].extent));
      if (const auto index = from_.text_of(load.arg(d))) conditions.push_back(to_.at(d) + " = " + *index);
    }
    const isl::map reads = relation(from_, to_, conditions);
    return reads.intersect(isl::manage(isl_map_lex_gt(reads.domain().space().release())));
  }

  /// From each point to the later ones that are stored in its place.
  [[nodiscard]] isl::map find_overwrites(Storage::Cut ring) const {
    Conditions conditions = equal_before(from_, to_, from_.names.size());
    conditions[ring.dimension] = fmt::format("{0} < {1} and ({1} - {0}) mod {2} = 0",
                                             from_.at(ring.dimension), to_.at(ring.dimension), ring.size);
    return relation(from_, to_, conditions);
  }

  /// `order` leads from points to those that must run after them.
  void require_kept(const isl::map& order, std::string_view dependence, std::string_view remedy) const {
    const isl::map times = order.apply_domain(time_of_).apply_range(time_of_);
    for (size_t d = 0; d < placed_.path.size(); ++d) {
      const Loop& loop = *placed_.path[d];
      const auto carries = [&](std::string_view comparison) {
        Conditions conditions = equal_before(earlier_, later_, d);
        conditions.push_back(fmt::format("{} {} {}", earlier_.at(d), comparison, later_.at(d)));
        return !times.intersect(relation(earlier_, later_, conditions)).is_empty();
      };
      if (carries(">"))
        fail("{}, and the loop {} would run them out of order; {}", dependence, loop.var, remedy);
      if ((loop.kind == LoopKind::Parallel || loop.kind == LoopKind::Vector) && carries("<")) {
        fail("{} {}: {}, so one iteration depends on another; {}",
             loop.kind == LoopKind::Parallel ? "parallel" : "vectorize", loop.var, dependence, remedy);
      }
    }
  }

  isl::ctx context_;
  const PlacedBlock& placed_;
  const Stage& stage_;
  Point from_{'a'};
  Point to_{'b'};
  Point earlier_{'s'};
  Point later_{'t'};
  isl::map time_of_;
};

}  // namespace

void check_dependences(const PlacedBlock& placed, const std::optional<Storage::Cut>& ring) {
  const std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> context(isl_ctx_alloc(), isl_ctx_free);
  DependenceChecker(context.get(), placed).check(ring);
}

}  // namespace lw
