#include "session/compiler.h"

#include "base/error.h"
#include "lower/lower.h"
#include "measure/caps.h"
#include "search/derive.h"
#include "search/stored.h"
#include "search/template.h"
#include "search/variant_choice.h"

namespace lw {
namespace {

struct BuiltTask {
  Choice choice;
  Kernel kernel;
};

BuiltTask build(const Task& task, std::optional<Choice> choice, const Target& target) {
  if (choice) {
    try {
      Kernel kernel(lower(task.variants[choice->variant], choice->schedule, target), target);
      return {std::move(*choice), std::move(kernel)};
    } catch (const Error&) {
      // A record from another version may hold a schedule that this one refuses. The model must still run.
      if (!choice->tuned) throw;
    }
  }
  const size_t variant = default_variant(task, target);
  Schedule schedule = default_schedule(task.variants[variant], target);
  Kernel kernel(lower(task.variants[variant], schedule, target), target);
  return {Choice{variant, std::move(schedule)}, std::move(kernel)};
}

std::optional<BuiltTask> borrow(const std::vector<const Executable*>& lenders, size_t task,
                                const std::optional<Choice>& choice) {
  for (const Executable* lender : lenders) {
    const Choice& theirs = lender->choices[task];
    if (choice ? run_alike(*choice, theirs) : !theirs.tuned) {
      return BuiltTask{choice.value_or(theirs), lender->kernels[task]};
    }
  }
  return std::nullopt;
}

std::optional<int64_t> checked_cap(std::optional<int64_t> bytes, std::string_view what) {
  if (bytes && *bytes < 0) fail("cannot cap {} at {} bytes", what, *bytes);
  return bytes;
}

Choice choose_point(const WeightedTask& task, const Sketch& sketch, const RecordStore& store,
                    const Target& target) {
  const Computation& computation = task.task.variants.front();
  std::optional<StoredSchedule> best = stored_best(store, task.task, target, sketch);
  if (best && !refusal_of(computation, best->schedule, target)) {
    return {.schedule = std::move(best->schedule), .tuned = true};
  }
  try {
    return {.schedule = sketch.fill(first_legal_point(computation, sketch, target))};
  } catch (const Error& error) {
    fail("cannot compile {}: {}", task.name, error.what());
  }
}

}  // namespace

Choices choose_schedules(const ModelPlan& model, const RecordStore& store, const Target& target) {
  const Plan& plan = model.plan;
  if (model.sketch) {
    return {model.has_template() ? choose_point(plan.tasks.front(), *model.sketch, store, target)
                                 : Choice{.schedule = model.sketch->fill({})}};
  }
  Choices choices(plan.tasks.size());
  for (size_t task = 0; task < choices.size(); ++task) {
    if (std::optional<StoredSchedule> best = stored_best(store, plan.tasks[task].task, target)) {
      choices[task] = Choice{best->variant, std::move(best->schedule), true};
    }
  }
  return choices;
}

bool run_alike(const Choice& a, const Choice& b) {
  return a.variant == b.variant && to_text(a.schedule) == to_text(b.schedule);
}

Target target_of(const loopwright::Options& options) {
  Target target = find_target(options.target, options.threads);
  target.max_scratch_bytes = checked_cap(options.max_scratch_bytes, "scratch memory");
  target.max_code_bytes = checked_cap(options.max_code_bytes, "code");
  target.allows_variants = options.variants;
  return target;
}

std::vector<std::string> broken_caps(const Executable& executable, const Target& target) {
  std::vector<std::string> lines;
  for (size_t task = 0; task < executable.kernels.size(); ++task) {
    if (const std::optional<std::string> broken = broken_cap(executable.kernels[task], target)) {
      lines.push_back(fmt::format("{} {}: {}, or raise the cap", executable.plan().tasks[task].name, *broken,
                                  executable.source.has_fixed_schedule()
                                      ? "change its schedule"
                                      : "tune it further under the same caps"));
    }
  }
  return lines;
}

Compiler::Compiler(Target target)
    : target_(std::move(target)), pool_(std::make_shared<const ThreadPool>(target_.threads)) {}

std::shared_ptr<const Executable> Compiler::compile(ModelPlan plan, Choices choices,
                                                    const std::function<void()>& between_jobs,
                                                    const std::vector<const Executable*>& earlier) {
  const std::lock_guard lock(mutex_);
  Executable executable{.source = std::move(plan), .pool = pool_};
  const std::vector<WeightedTask>& tasks = executable.plan().tasks;

  std::vector<std::optional<BuiltTask>> built(tasks.size());
  const auto build_task = [&](size_t task) {
    try {
      built[task] = borrow(earlier, task, choices[task]);
      if (!built[task]) built[task] = build(tasks[task].task, std::move(choices[task]), target_);
    } catch (const Error& error) {
      fail("cannot compile {}: {}", tasks[task].name, error.what());
    }
  };
  pool_->for_each(tasks.size(), build_task, between_jobs);
  for (std::optional<BuiltTask>& task : built) {
    if (!task) internal_error("a task was left uncompiled");
    executable.choices.push_back(std::move(task->choice));
    executable.kernels.push_back(std::move(task->kernel));
  }

  prepared_.prepare(executable, between_jobs);
  executable.memory = map_memory(executable);
  executable.network = Network(executable.memory.calls, executable.kernels, target_);
  return std::make_shared<const Executable>(std::move(executable));
}

}  // namespace lw
