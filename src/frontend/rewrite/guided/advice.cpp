#include "frontend/rewrite/guided/advice.h"
#include <fmt/format.h>
#include <algorithm>

namespace lw::rise {
namespace {

using Loops = std::vector<Nest::Loop>;

/// Each chain of loops that lie inside one another.
void gather_chains(const TermSketch& sketch, Loops around, std::vector<Loops>& chains) {
  if (!sketch.length) {
    if (sketch.parts.empty() && !around.empty()) chains.push_back(around);
    for (const TermSketch& part : sketch.parts)
      gather_chains(part, sketch.primitive == Primitive::ToMem ? Loops() : around, chains);
    return;
  }
  gather_chains(sketch.parts.back(), {}, chains);
  around.push_back({sketch.primitive, *sketch.length});
  gather_chains(sketch.parts.front(), around, chains);
}

Size product_of(const Loops& loops) {
  Size product = 1;
  for (const Nest::Loop& loop : loops) product = product * loop.length;
  return product;
}

std::optional<std::string> about_division(const Loops& chain) {
  for (const Nest::Loop& loop : chain) {
    if (loop.length.is_constant() && !loop.length.as_integer()) {
      return fmt::format(
          "a size does not divide: no loop has {} iterations. Choose a factor that divides, or declare "
          "the length with size, since the split of a named length may leave a remainder",
          loop.length.text());
    }
  }
  return std::nullopt;
}

std::optional<std::string> about_kinds(const Loops& chain, const Loops& own) {
  for (const Nest::Loop& loop : chain) {
    const auto is_origin = [&](const Nest::Loop& each) {
      return each.length == loop.length || each.length.shares_name_with(loop.length);
    };
    const auto is_alike = [&](const Nest::Loop& each) {
      return is_origin(each) && is_fold(each.primitive) == is_fold(loop.primitive);
    };
    if (loop.primitive == Primitive::Reduce) return "a goal's folds must be written as containsReduceSeq";
    if (std::ranges::none_of(own, is_origin) || std::ranges::any_of(own, is_alike)) continue;
    if (is_fold(loop.primitive))
      return fmt::format("no rule makes such a loop: the one over {} is a map, and cannot become a fold",
                         loop.length.text());
    return fmt::format(
        "no rule makes such a loop: the one over {0} is a fold. Its last part can be a vector, as in "
        "containsReduceSeq({1} / 8, containsMapVec(8)), and threads can share a sum, as in "
        "containsMapPar(2, containsReduceSeq({1} / 2))",
        loop.length.text(), std::ranges::find_if(own, is_origin)->length.text());
  }
  return std::nullopt;
}

std::optional<std::string> about_lengths(const Loops& chain, const Miss& miss) {
  const Size total = product_of(chain);
  for (const Nest& nest : miss.nests) {
    const Size wanted = product_of(nest.loops);
    if (total == wanted) return std::nullopt;
  }
  for (const Nest& nest : miss.nests) {
    const Size wanted = product_of(nest.loops);
    if (total.with(miss.sizes) == wanted.with(miss.sizes))
      return fmt::format("sizes are compared by name, so write the loops' lengths with those of {}",
                         to_text(nest));
    if (!total.is_product() || !wanted.is_product()) continue;
    const Size missing = wanted / total;
    if (missing.is_constant() && !missing.as_integer()) {
      return fmt::format(
          "a size does not divide: the sketch's loops make {} iterations together, but those of {} make {}",
          total.text(), nest.stage, wanted.text());
    }
  }
  return std::nullopt;
}

std::optional<std::string> about_groups(const Miss& miss) {
  for (const char* group : {"algebra", "tidying", "interchange", "storing", "annotating"}) {
    Guide wider = miss.guide;
    wider.extra_rules.emplace_back(group);
    if (miss.reaches({wider}))
      return fmt::format(
          "the group of rules {0} is off here, and would reach it: end the sketch with 'using {0}'", group);
  }
  return std::nullopt;
}

std::optional<std::string> about_guides(const Miss& miss) {
  std::vector<Guide> steps = miss.derived;
  steps.push_back(miss.guide);
  if (miss.derived.empty() || !miss.reaches(steps)) return std::nullopt;
  std::vector<std::string> guides;
  guides.reserve(miss.derived.size());
  for (const Guide& guide : miss.derived) guides.push_back(to_text(guide.sketch));
  return fmt::format("it is too far for one step, but is reached by way of the guides {}",
                     fmt::join(guides, ", then "));
}

}  // namespace

std::string advice_for(const Miss& miss) {
  std::vector<Loops> chains;
  gather_chains(miss.guide.sketch, {}, chains);
  Loops own;
  std::vector<std::string> nests;
  for (const Nest& nest : miss.nests) {
    own.insert(own.end(), nest.loops.begin(), nest.loops.end());
    nests.push_back(to_text(nest));
  }
  for (const Loops& chain : chains) {
    if (auto advice = about_division(chain)) return *advice;
  }
  if (auto advice = about_guides(miss)) return *advice;
  for (const Loops& chain : chains) {
    if (auto advice = about_kinds(chain, own)) return *advice;
  }
  if (auto advice = about_groups(miss)) return *advice;
  for (const Loops& chain : chains) {
    if (auto advice = about_lengths(chain, miss)) return *advice;
  }
  if (miss.record.stop != "saturated")
    return "the search was cut short: add a guide that is half way there, or raise the limit";
  return fmt::format(
      "no rule makes such a loop. The rules split, exchange, mark and store the loops that there are, "
      "and move a fold outward but not inward. The loops are {}",
      nests.empty() ? "none" : fmt::to_string(fmt::join(nests, "; ")));
}

}  // namespace lw::rise
