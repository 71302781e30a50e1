#include "compiler/schedule/legality.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "frontend/lang/sections.h"

namespace lw::lang {
namespace {

/// Why the tree is illegal; empty if it is legal.
std::string fault_of(const LoopTree& tree) {
  try {
    check_legal(tree);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

/// A refusal starts with the kind of step, or the stage, that it is about. The loops that it goes on to name
/// change as later steps split them.
std::string_view subject_of(std::string_view fault) { return fault.substr(0, fault.find_first_of(" [")); }

/// Calls `after_step` with each step that is taken, its place, and the tree that it leaves.
template <typename AfterStep>
LoopTree replay_in_place(const Lexer& lexer, const Computation& computation, const ScheduleSection& section,
                         AfterStep after_step) {
  LoopTree tree(computation);
  for (size_t i = 0; i < section.places.size(); ++i) {
    const Sketch::Line& line = section.sketch.lines[i];
    if (line.when != boolean(true)) continue;
    lexer.located(section.places[i], [&] { apply_step(tree, line.step); });
    after_step(line.step, section.places[i], tree);
  }
  return tree;
}

void check_schedule(const Lexer& lexer, const Computation& computation, const ScheduleSection& section) {
  const std::string fault =
      fault_of(replay_in_place(lexer, computation, section, [](const auto&... /*step*/) {}));
  if (fault.empty()) return;

  // A later step may mend what an earlier one broke, so only those from which the tree stays illegal count.
  // Of them, the first that has to do with this fault takes the blame.
  const Token* blamed = nullptr;
  replay_in_place(lexer, computation, section,
                  [&](const Step& step, const Token& place, const LoopTree& tree) {
                    const std::string so_far = fault_of(tree);
                    const bool is_involved =
                        subject_of(so_far) == subject_of(fault) || fault.starts_with(to_text(step) + ":");
                    if (so_far.empty()) {
                      blamed = nullptr;
                    } else if (blamed == nullptr && is_involved) {
                      blamed = &place;
                    }
                  });
  lexer.fail_at(blamed == nullptr ? lexer.peek() : *blamed, "{}", fault);
}

Sketch read_checked_schedule(Lexer& lexer, const Declarations& kernel) {
  ScheduleSection section = read_schedule_section(lexer, kernel);
  if (section.sketch.space.parameters().empty()) check_schedule(lexer, kernel.computation, section);
  return std::move(section.sketch);
}

}  // namespace

KernelSource parse_kernel(std::string_view text, std::string_view origin,
                          const std::map<std::string, int64_t>& sizes, std::string_view separate_schedule,
                          std::string_view schedule_origin) {
  Lexer lexer(text, origin);
  Declarations kernel = read_kernel_section(lexer, origin, {sizes.begin(), sizes.end()});
  std::optional<Sketch> schedule;
  if (!separate_schedule.empty()) {
    Lexer separate(separate_schedule, schedule_origin);
    schedule = read_checked_schedule(separate, kernel);
  } else if (sees_schedule_heading(lexer)) {
    schedule = read_checked_schedule(lexer, kernel);
  }
  return {std::move(kernel.computation), std::move(schedule)};
}

bool has_schedule(std::string_view text, std::string_view origin) {
  Lexer lexer(text, origin);
  while (!lexer.sees(Token::Kind::EndOfText)) {
    if (lexer.take().kind == Token::Kind::EndOfLine && sees_schedule_heading(lexer)) return true;
  }
  return false;
}

}  // namespace lw::lang
