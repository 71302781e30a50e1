#include <algorithm>
#include <chrono>
#include <numeric>

#include "frontend/rewrite/guided/extract.h"
#include "frontend/rewrite/strategies/strategy.h"
#include "support/base/error.h"
#include "support/base/interrupt.h"

namespace lw::rise {
namespace {

constexpr int kMostSteps = 2'000'000;
constexpr size_t kMostNodes = 1'000'000;
constexpr int kMostDepth = 2500;
constexpr int64_t kMostLoops = 64;

/// A call's arguments, and where they were written.
struct Frame {
  const Strategies::Definition* definition;
  const Strategy* call;
  const Frame* caller;
  /// The arguments that have been read as sizes. Each may use the caller's many times.
  mutable std::map<const Strategy*, Size> sizes;

  [[nodiscard]] const Strategy* find(std::string_view name) const {
    const auto found = std::ranges::find(definition->parameters, name);
    return found == definition->parameters.end() ? nullptr
                                                 : &call->arguments[found - definition->parameters.begin()];
  }
};

Size size_of(const Strategy& argument, const Frame* frame) {
  const auto passed = [&](std::string_view name) -> std::optional<Size> {
    const Strategy* outer = frame == nullptr ? nullptr : frame->find(name);
    if (outer == nullptr) return std::nullopt;
    if (!frame->sizes.contains(outer)) frame->sizes.emplace(outer, size_of(*outer, frame->caller));
    return frame->sizes.at(outer);
  };
  if (!argument.size) {
    if (const std::optional<Size> size = passed(argument.name)) return *size;
    fail("a size is needed in place of the strategy {}", argument.name);
  }
  SizeValues values;
  for (const Symbol name : argument.size->names()) {
    if (const std::optional<Size> size = passed(name.str())) values[name] = *size;
  }
  return argument.size->with(values);
}

int64_t count_of(const Strategy& argument, const Frame* frame) {
  const Size size = size_of(argument, frame);
  const int64_t count = size.as_integer().value_or(0);
  if (count < 1 || count > kMostLoops)
    fail("a number of loops is from 1 to {}, not {}", kMostLoops, size.text());
  return count;
}

Strategy inside(int64_t loops, Strategy strategy) {
  return loops == 0 ? strategy : inside(loops - 1, {"inside", {std::move(strategy)}});
}

/// A map, whose function is a map, and so on.
Strategy map_nest(int64_t depth) {
  return depth == 1 ? Strategy{"isMap"} : Strategy{";", {{"isMap"}, {"body", {map_nest(depth - 1)}}}};
}

/// Brings each loop in turn out to its place, by swaps. Loops count from 1, in their present order.
Strategy reorder(const Strategy& call, const Frame* frame) {
  std::vector<int64_t> present(call.arguments.size());
  std::iota(present.begin(), present.end(), 1);
  Strategy swaps{";"};
  for (auto place = present.begin(); place != present.end(); ++place) {
    auto loop = std::find(place, present.end(), count_of(call.arguments[place - present.begin()], frame));
    if (loop == present.end()) fail("reorder needs each of the numbers from 1 to {} once", present.size());
    for (; loop != place; --loop) {
      swaps.arguments.push_back(inside(loop - 1 - present.begin(), {"swap"}));
      std::iter_swap(loop, loop - 1);
    }
  }
  return swaps;
}

/// Terms live in an e-graph that never merges, so that rules apply just as they do in saturation.
class Runner {
 public:
  Runner(const Strategies::Definitions& definitions, std::span<const Rule> rules, DType number,
         double seconds)
      : definitions_(definitions), rules_(rules), number_(number), seconds_(seconds) {}

  Strategies::Outcome outcome(const Strategy& strategy, const Term& term) && {
    const Result result = run(strategy, nullptr, graph_.add(term));
    return {result ? std::optional(graph_.smallest_term(*result)) : std::nullopt, std::move(rewrites_)};
  }

 private:
  using Result = std::optional<ClassId>;

  Result run(const Strategy& strategy, const Frame* frame, ClassId term) {
    if (++steps_ > kMostSteps || graph_.node_count() > kMostNodes ||
        graph_.facts(term).nodes > kMostTermNodes)
      fail("the strategy does not end within the limits on steps and nodes");
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() > seconds_)
      fail("the strategy does not end within {} s", seconds_);
    stop_if_interrupted();
    if (++depth_ > kMostDepth) fail("the strategy calls itself deeper than the limit of {}", kMostDepth);
    const Result result = call(strategy, frame, term);
    --depth_;
    return result;
  }

  Result call(const Strategy& strategy, const Frame* frame, ClassId term) {
    const std::string& name = strategy.name;
    const auto when = [&](bool holds) { return holds ? Result(term) : std::nullopt; };
    if (strategy.size) fail("a strategy is needed in place of the size {}", strategy.size->text());
    if (strategy.sketch) return when(satisfies(graph_.smallest_term(term), *strategy.sketch));
    if (const Strategy* passed = frame == nullptr ? nullptr : frame->find(name))
      return run(*passed, frame->caller, term);
    if (const auto found = definitions_.find(name); found != definitions_.end()) {
      const Frame inner{&found->second, &strategy, frame};
      return run(found->second.body, &inner, term);
    }
    if (name == ";" || name == "<+")
      return name == ";" ? each(strategy, frame, term) : first(strategy, frame, term);
    if (name == "id" || name == "fail") return when(name == "id");
    if (name == "isLoop") return when(is_working_loop(term));
    if (name == "not") return when(!run(strategy.arguments.front(), frame, term));
    if (name == "mapNest") return run(map_nest(count_of(strategy.arguments.front(), frame)), nullptr, term);
    if (name == "reorder") return run(reorder(strategy, frame), nullptr, term);
    if (name == "repeat") {
      while (const Result next = run(strategy.arguments.front(), frame, term)) term = *next;
      return term;
    }
    if (name == "one" || name == "some" || name == "all" || name == "body" || name == "argument")
      return traverse(strategy, frame, term);
    return apply_rules(strategy, frame, term);
  }

  Result each(const Strategy& strategy, const Frame* frame, ClassId term) {
    for (const Strategy& part : strategy.arguments) {
      const Result next = run(part, frame, term);
      if (!next) return next;
      term = *next;
    }
    return term;
  }

  Result first(const Strategy& strategy, const Frame* frame, ClassId term) {
    for (const Strategy& part : strategy.arguments) {
      if (const Result next = run(part, frame, term)) return next;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_working_loop(ClassId term) const {
    const Primitive primitive = graph_.label(term).primitive;
    return is_fold(primitive) || (is_map(primitive) && graph_.facts(graph_.children(term).front()).computes);
  }

  Result traverse(const Strategy& strategy, const Frame* frame, ClassId term) {
    const std::string& name = strategy.name;
    std::vector<ClassId> children(graph_.children(term).begin(), graph_.children(term).end());
    bool has_succeeded = name == "all";
    for (size_t i = 0; i < children.size() && !(has_succeeded && name == "one"); ++i) {
      const bool is_body = binders_in(graph_.label(term).primitive, i) > 0;
      if ((name == "body" && !is_body) || (name == "argument" && (is_body || i + 1 < children.size())))
        continue;
      const Result child = run(strategy.arguments.front(), frame, children[i]);
      if (!child && name == "all") return child;
      has_succeeded = has_succeeded || child;
      children[i] = child.value_or(children[i]);
    }
    return has_succeeded ? Result(graph_.add_like(term, children)) : std::nullopt;
  }

  /// A group stands for the first of its rules that applies and needs no size.
  Result apply_rules(const Strategy& strategy, const Frame* frame, ClassId term) {
    const std::optional<Group> group = group_named(strategy.name);
    for (const Rule& rule : rules_) {
      if (group ? rule.group != group || rule.open_size : rule.name != strategy.name) continue;
      for (Match& match : find_matches(graph_, rule, term)) {
        if (rule.open_size) match.sizes[*rule.open_size] = size_of(strategy.arguments.front(), frame);
        const Result result = instantiate(graph_, std::move(match), number_);
        if (!result) continue;
        ++rewrites_[rule.name];
        return result;
      }
    }
    return std::nullopt;
  }

  const Strategies::Definitions& definitions_;
  std::span<const Rule> rules_;
  DType number_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  EGraph graph_;
  std::map<std::string, int64_t> rewrites_;
  int steps_ = 0;
  int depth_ = 0;
};

}  // namespace

Strategies::Outcome Strategies::apply(const Strategy& strategy, const Term& term, std::span<const Rule> rules,
                                      DType number, double seconds) const {
  return Runner(definitions_, rules, number, seconds).outcome(strategy, term);
}

}  // namespace lw::rise
