#include "frontend/rewrite/lowering/lowered_term.h"
#include "frontend/rewrite/rewriter.h"
#include "loopwright/rewrite.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/read_text.h"

namespace loopwright {

namespace rise = lw::rise;

struct RiseProgram::State {
  std::shared_ptr<const rise::Source> source;
  rise::Term term;
  bool is_rewritten = false;

  static std::shared_ptr<const State> parse(std::string_view text, std::string_view origin,
                                            const Dims& dims) {
    const auto source = std::make_shared<const rise::Source>(rise::parse_source(text, origin, dims));
    for (const auto& [name, value] : dims) {
      if (!source->declarations.sizes.contains(name)) lw::fail("{} has no size {:?}", origin, name);
    }
    return std::make_shared<const State>(State{source, source->program});
  }

  [[nodiscard]] RewriteStep step(rise::Saturation done) const {
    RewriteStep result{std::move(done.record)};
    if (done.term)
      result.program = RiseProgram(std::make_shared<const State>(State{source, *done.term, true}));
    return result;
  }
};

namespace {

/// Work on terms recurses, and may take minutes.
template <typename Work>
auto rewriting(Work work) {
  return lw::interruptibly([&] { return lw::with_enough_stack(work); });
}

const SearchLimits& checked(const SearchLimits& limits) {
  if (limits.nodes < 1 || limits.bytes < 1 || !(limits.seconds > 0))
    lw::fail("the limits of a search must be positive");
  return limits;
}

}  // namespace

RiseProgram::RiseProgram(std::string_view text, const Dims& dims)
    : state_(rewriting([&] { return State::parse(text, "program", dims); })) {}

RiseProgram RiseProgram::open(const std::filesystem::path& file, const Dims& dims) {
  return RiseProgram(rewriting([&] { return State::parse(lw::read_text(file), file.string(), dims); }));
}

RewriteStep RiseProgram::reach(std::string_view sketch, const SearchLimits& limits) const {
  const rise::Source& source = *state_->source;
  return rewriting([&] {
    return state_->step(
        rise::reach(source, state_->term, rise::parse_guide(sketch, source), checked(limits)));
  });
}

RewriteStep RiseProgram::apply(std::string_view strategy) const {
  const rise::Source& source = *state_->source;
  return rewriting([&] {
    return state_->step(rise::apply(source, state_->term, rise::parse_strategy(strategy, source)));
  });
}

std::vector<std::string> RiseProgram::guides_toward(std::string_view goal) const {
  const rise::Source& source = *state_->source;
  return rewriting([&] {
    std::vector<std::string> texts;
    for (const rise::Guide& guide :
         rise::guides_toward(source, state_->term, rise::parse_guide(goal, source)))
      texts.push_back(to_text(guide.sketch));
    return texts;
  });
}

std::vector<RewriteStep> RiseProgram::rewrite(const SearchLimits& limits, bool guides) const {
  return rewriting([&] {
    std::vector<RewriteStep> steps;
    for (rise::Saturation& done : rise::rewrite(*state_->source, state_->term, checked(limits), guides))
      steps.push_back(state_->step(std::move(done)));
    return steps;
  });
}

std::string RiseProgram::term() const {
  return rewriting([&] { return to_text(state_->term); });
}

std::string RiseProgram::type() const { return state_->term.type().text(); }

std::vector<std::string> RiseProgram::loops() const {
  return rewriting([&] {
    std::vector<std::string> lines;
    for (const rise::Nest& nest : rise::LoweredTerm(state_->term, state_->source->declarations).nests())
      lines.push_back(to_text(nest));
    return lines;
  });
}

KernelText RiseProgram::kernel() const {
  auto [text, schedule] =
      rewriting([&] { return rise::kernel_of(*state_->source, state_->term, state_->is_rewritten); });
  return {std::move(text), std::move(schedule)};
}

}  // namespace loopwright
