#include "frontend/rewrite/rewriter.h"

#include <algorithm>
#include <chrono>

#include "compiler/ir/printer.h"
#include "frontend/rewrite/guided/advice.h"
#include "frontend/rewrite/guided/derive_guides.h"
#include "frontend/rewrite/guided/extract.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

bool is_low_level(const Term& term) {
  const Primitive primitive = term.primitive();
  return primitive == Primitive::MapSeq || primitive == Primitive::ToMem ||
         primitive == Primitive::AsVector || loop_kind(primitive) != LoopKind::Serial;
}

/// Nothing if the term is too large to clean within a strategy's limits.
std::optional<Term> cleaned_by(const char* strategy, const Term& term, const Source& source, double seconds) {
  try {
    return source.strategies.apply({strategy}, term, source.rules, source.declarations.number, seconds).term;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Work around a fold, such as a ReLU, keeps its loops from moving until it has a map of its own. Parting
/// maps makes graphs grow, so it is a second attempt, and a small one.
Saturation with_fission(const Source& source, const Term& term, Guide guide,
                        loopwright::SearchLimits limits) {
  constexpr std::int64_t kMostNodes = 20'000;
  guide.extra_rules.insert(guide.extra_rules.end(), {"fission", "fission_reduce"});
  limits.nodes = std::min(limits.nodes, kMostNodes);
  return saturate(term, guide, source.rules, source.declarations.number, limits);
}

Saturation search(const Source& source, const Term& term, const Guide& guide,
                  const loopwright::SearchLimits& limits) {
  Saturation step = saturate(term, guide, source.rules, source.declarations.number, limits);
  if (!step.term && step.record.stop == "saturated") {
    Saturation second = with_fission(source, term, guide, limits);
    second.record.seconds += step.record.seconds;
    step.record.seconds = second.record.seconds;
    if (second.term) step = std::move(second);
  }
  if (!step.term) return step;
  for (const char* cleaning : {"tidy", "baseline"}) {
    const std::optional<Term> cleaned = cleaned_by(cleaning, *step.term, source, limits.seconds);
    if (cleaned && satisfies(*cleaned, guide.sketch)) step.term = cleaned;
  }
  return step;
}

/// Each of the searches that this takes is a small one.
std::string advice_on(const loopwright::SearchRecord& record, const Source& source, const Term& term,
                      const Guide& guide, const loopwright::SearchLimits& limits) {
  const loopwright::SearchLimits small{std::min<std::int64_t>(limits.nodes, 20'000),
                                       std::min(limits.seconds, 0.5), limits.bytes};
  const auto reaches = [&](const std::vector<Guide>& guides) {
    std::optional<Term> so_far = term;
    for (auto next = guides.begin(); so_far && next != guides.end(); ++next)
      so_far = search(source, *so_far, *next, small).term;
    return so_far.has_value();
  };
  try {
    return advice_for({guide, record, LoweredTerm(term, source.declarations).nests(),
                       source.declarations.sizes, guides_toward(source, term, guide), reaches});
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

Saturation reach(const Source& source, const Term& term, const Guide& guide,
                 const loopwright::SearchLimits& limits) {
  Saturation step = search(source, term, guide, limits);
  if (!step.term) step.record.advice = advice_on(step.record, source, term, guide, limits);
  return step;
}

Saturation apply(const Source& source, const Term& term, const WrittenStrategy& strategy,
                 const loopwright::SearchLimits& limits) {
  const auto start = std::chrono::steady_clock::now();
  auto [result, rewrites] = source.strategies.apply(strategy.strategy, term, source.rules,
                                                    source.declarations.number, limits.seconds);
  return {{.sketch = strategy.text,
           .stop = result ? "found" : "failed",
           .rewrites = std::move(rewrites),
           .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()},
          result};
}

std::vector<Guide> guides_toward(const Source& source, const Term& term, const Guide& goal) {
  std::vector<Guide> guides;
  for (TermSketch& sketch : derive_guides(LoweredTerm(term, source.declarations).nests(), goal.sketch))
    guides.push_back({std::move(sketch), goal.extra_rules});
  return guides;
}

std::vector<Saturation> rewrite(const Source& source, const Term& start,
                                const loopwright::SearchLimits& limits, bool uses_guides) {
  std::vector<Saturation> steps;
  Term term = start;
  const auto take = [&](Saturation step) {
    term = step.term.value_or(term);
    return steps.emplace_back(std::move(step)).term.has_value();
  };
  bool has_guides = false;
  for (const auto& move : source.moves) {
    const Guide* guide = std::get_if<Guide>(&move);
    has_guides = has_guides || guide != nullptr;
    if (guide != nullptr && !uses_guides) continue;
    if (!take(guide != nullptr ? reach(source, term, *guide, limits)
                               : apply(source, term, std::get<WrittenStrategy>(move), limits)))
      return steps;
  }
  if (!source.goal) return steps;
  for (const Guide& guide :
       uses_guides && !has_guides ? guides_toward(source, term, *source.goal) : std::vector<Guide>()) {
    if (!take(reach(source, term, guide, limits))) return steps;
  }
  const bool found =
      take(reach(source, term, {source.goal->sketch, source.goal->extra_rules, !uses_guides}, limits));
  // A goal that only the term has, and no kernel, is refused here with the reason.
  if (found) kernel_of(source, term, true);
  return steps;
}

KernelTexts kernel_of(const Source& source, const Term& term, bool is_rewritten) {
  const LoweredTerm lowered(term, source.declarations);
  const bool keeps_loops = !source.autoschedule && (is_rewritten || term.any(is_low_level));
  return {to_text(lowered.computation()), keeps_loops ? to_text(lowered.sketch()) + "\n" : ""};
}

}  // namespace lw::rise
