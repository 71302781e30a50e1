#include "session/engine/show.h"

#include <algorithm>
#include <functional>

#include "compiler/ir/printer.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/variant_choice.h"
#include "compiler/schedule/rename_schedule.h"
#include "compiler/schedule/replay.h"
#include "session/engine/device_code.h"
#include "session/engine/lower_variant.h"
#include "session/model/variant_line.h"
#include "support/base/error.h"

namespace lw::engine {
namespace {

using loopwright::Listing;
using loopwright::TaskListing;

/// A task under the names that its user knows.
class ShownTask {
 public:
  ShownTask(const Executable& executable, size_t task) : executable_(&executable), task_(task) {}

  [[nodiscard]] const Computation& computation() const {
    return variant(executable_->choices[task_].variant);
  }

  [[nodiscard]] const std::optional<Sketch>& sketch() const { return executable_->source.sketch; }

  [[nodiscard]] Schedule schedule() const {
    const Schedule& in_use = executable_->choices[task_].schedule;
    if (!is_as_written() || sketch()) return in_use;
    return rename_schedule(in_use, executable_->computation(task_), computation());
  }

  [[nodiscard]] std::string variant_in_use() const {
    const std::string& written = executable_->source.written_variant;
    return written.empty() ? model::variant_line(task(), executable_->choices[task_].variant)
                           : model::variant_line(written);
  }

  [[nodiscard]] lower::Program program(const Target& target) const {
    return lower_variant(executable_->source.without_variant(task_), computation(), schedule(), target);
  }

  [[nodiscard]] codegen::Arguments alignment() const { return alignment_of(executable_->plan(), task_); }

  [[nodiscard]] const Task& task() const { return executable_->plan().tasks[task_].task; }

  [[nodiscard]] const Computation& variant(size_t index) const {
    const std::optional<Computation>& as_written = executable_->source.as_written;
    return index == 0 && as_written ? *as_written : task().variants[index];
  }

 private:
  /// Another variant has stages that the user never named.
  [[nodiscard]] bool is_as_written() const {
    return executable_->source.as_written && executable_->choices[task_].variant == 0;
  }

  const Executable* executable_;
  size_t task_;
};

std::string sketches_text(const ShownTask& task, const Target& target) {
  if (const std::optional<Sketch>& written = task.sketch()) return task.variant_in_use() + to_text(*written);
  std::string text;
  int number = 0;
  for (size_t variant = 0; variant < rules::allowed_variants(task.task(), target).size(); ++variant) {
    for (const rules::DerivedSketch& derived : rules::derive_sketches(task.variant(variant), target)) {
      text += fmt::format("# sketch {}\n# rules: {}\n{}{}", ++number, fmt::join(derived.rules, ", "),
                          model::variant_line(task.task(), variant), to_text(derived.sketch));
    }
  }
  return text;
}

std::string code_text(const ShownTask& task, const Target& target) {
  const lower::Program program = task.program(target);
  return target.gpu ? codegen::gpu_source(program, codegen::dialect_of(target), task.alignment()).text
                    : codegen::assembly_text(program, target);
}

std::string text_of(const ShownTask& task, const Target& target, Listing listing) {
  switch (listing) {
    case Listing::Computation: return to_text(task.computation());
    case Listing::Sketches: return sketches_text(task, target);
    case Listing::Schedule: return task.variant_in_use() + to_text(task.schedule());
    case Listing::Loops: return lower::to_text(task.program(target));
    case Listing::Assembly: return code_text(task, target);
  }
  fail("there is no listing number {}", static_cast<int>(listing));
}

std::vector<TaskListing> list_each(const Executable& executable,
                                   const std::function<std::string(const ShownTask&)>& print) {
  std::vector<TaskListing> listings(executable.plan().tasks.size());
  executable.pool->for_each(listings.size(), [&](size_t task) {
    const graph::WeightedTask& weighted = executable.plan().tasks[task];
    listings[task] = {.name = weighted.name,
                      .calls = weighted.weight,
                      .tuned = executable.choices[task].tuned,
                      .text = print(ShownTask(executable, task)),
                      .written = executable.source.sketch.has_value()};
  });
  return listings;
}

}  // namespace

std::vector<TaskListing> list_tasks(const Executable& executable, const Target& target, Listing listing) {
  return list_each(executable, [&](const ShownTask& task) { return text_of(task, target, listing); });
}

std::vector<TaskListing> list_after_step(const Executable& executable, int64_t steps) {
  int64_t most = 0;
  for (const Choice& choice : executable.choices) most = std::max<int64_t>(most, std::ssize(choice.schedule));
  if (steps < 0 || steps > most) {
    fail("there is no step {}: choose from 0 (before any step) to {}", steps, most);
  }
  return list_each(executable, [&](const ShownTask& task) {
    const Schedule schedule = task.schedule();
    LoopTree tree(task.computation());
    for (size_t i = 0; i < std::min(schedule.size(), static_cast<size_t>(steps)); ++i)
      apply_step(tree, schedule[i]);
    return to_text(tree);
  });
}

std::vector<TaskListing> list_after_pass(const Executable& executable, const Target& target,
                                         std::string_view pass) {
  const std::vector<std::string_view> passes = lower::pass_names();
  if (std::ranges::find(passes, pass) == passes.end()) {
    fail("there is no pass '{}': choose from {}", pass, fmt::format("{}", fmt::join(passes, ", ")));
  }
  return list_each(executable, [&](const ShownTask& task) {
    std::string text;
    const auto keep = [&](std::string_view finished, const lower::Program& program) {
      if (finished == pass) text = lower::to_text(program);
    };
    lower::lower(task.computation(), task.schedule(), target, {.after_pass = keep});
    return text;
  });
}

}  // namespace lw::engine
