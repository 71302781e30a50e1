#include "session/engine/compiler.h"

#include <algorithm>
#include <atomic>

#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/typical_sizes.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/variant_choice.h"
#include "compiler/target/gpu_target.h"
#include "frontend/ops/variants.h"
#include "session/engine/lower_variant.h"
#include "session/engine/preparation.h"
#include "session/model/compiling.h"
#include "session/model/precision.h"
#include "support/base/error.h"
#include "tuner/measure/caps.h"
#include "tuner/search/nearest.h"
#include "tuner/search/stored.h"
#include "tuner/search/template.h"

namespace lw::engine {
namespace {

struct BuiltTask {
  Choice choice;
  codegen::Kernel kernel;
};

/// All that a task's code depends on, apart from the target.
std::string request_for(const Task& task, const std::optional<Choice>& choice, rules::Packing packing) {
  const std::string how =
      choice ? fmt::format("{} {}\n{}", choice->variant, choice->tuned, to_text(choice->schedule))
             : "default";
  return fmt::format("{} {} {}\n{}", task.variants.size(), static_cast<int>(packing), how,
                     to_text(task.variants.front()));
}

/// One that runs a task as `choice` asks, or null.
const Executable* lender_for(const std::vector<const Executable*>& lenders, size_t task,
                             const std::optional<Choice>& choice) {
  const auto found = std::ranges::find_if(lenders, [&](const Executable* lender) {
    return choice ? run_alike(*choice, lender->choices[task]) : !lender->choices[task].tuned;
  });
  return found == lenders.end() ? nullptr : *found;
}

void link_and_prepare(Executable& executable, const ThreadPool& threads, const Target& target) {
  const Preparation preparation(executable);
  executable.memory = map_memory(executable);
  executable.network = codegen::Network(executable.memory.calls, executable.kernels, target);
  preparation.run(threads);
}

std::optional<int64_t> checked_cap(std::optional<int64_t> bytes, std::string_view what) {
  if (bytes && *bytes < 0) fail("cannot cap {} at {} bytes", what, *bytes);
  return bytes;
}

Choice choose_point(const graph::WeightedTask& task, const Sketch& sketch, const records::RecordStore& store,
                    const Target& target) {
  const Computation& computation = task.task.variants.front();
  std::optional<search::StoredSchedule> best = search::stored_best(store, task.task, target, sketch);
  if (best && !search::refusal_of(computation, best->schedule, target)) {
    return {.schedule = std::move(best->schedule), .tuned = true};
  }
  try {
    return {.schedule = sketch.fill(search::first_legal_point(computation, sketch, target))};
  } catch (const Error& error) {
    fail("cannot compile {}: {}", task.name, error.what());
  }
}

}  // namespace

Choices choose_schedules(const model::ModelPlan& model, const records::RecordStore& store,
                         const Target& target) {
  const graph::Plan& plan = model.plan;
  if (model.sketch) {
    return {model.has_template() ? choose_point(plan.tasks.front(), *model.sketch, store, target)
                                 : Choice{.schedule = model.sketch->fill({})}};
  }
  Choices choices(plan.tasks.size());
  for (size_t task = 0; task < choices.size(); ++task) {
    if (std::optional<search::StoredSchedule> best =
            search::stored_best(store, with_typical_sizes(plan.tasks[task].task), target)) {
      choices[task] = Choice{best->variant, std::move(best->schedule), true};
    }
  }
  return choices;
}

Choices choose_or_borrow_schedules(const model::ModelPlan& model, const records::RecordStore& store,
                                   const Target& target) {
  Choices choices = choose_schedules(model, store, target);
  // A schedule that keeps to a cap at one size need not at another.
  if (target.max_scratch_bytes || target.max_code_bytes) return choices;
  const search::NearestSchedules nearest(store, target, [&](Computation computation) {
    return ops::with_variants(std::move(computation),
                              graph::splitting_for(model::precision_on(target, false)));
  });
  for (size_t task = 0; task < choices.size(); ++task) {
    // A schedule for fixed sizes may run over the unused room of open ones.
    if (choices[task] || has_open_sizes(model.plan.tasks[task].task.variants.front())) continue;
    if (std::optional<search::StoredSchedule> lent = nearest.find(model.plan.tasks[task].task))
      choices[task] = Choice{lent->variant, std::move(lent->schedule), true};
  }
  return choices;
}

LoweredTask lower_task(const model::ModelPlan& model, size_t position, std::optional<Choice> choice,
                       const Target& target) {
  const graph::WeightedTask& task = model.plan.tasks[position];
  const std::vector<Computation>& variants = task.task.variants;
  const auto lowered = [&](Choice chosen) {
    lower::Program program =
        lower_variant(model.without_variant(position), variants[chosen.variant], chosen.schedule, target);
    return LoweredTask{std::move(chosen), std::move(program)};
  };
  // The same processor may lack an extension in another virtual machine, or in another process.
  const auto is_missing = [&](const Step& step) {
    const auto* tensorize = std::get_if<step::Tensorize>(&step);
    return tensorize != nullptr && target.find_instruction(tensorize->instruction) == nullptr;
  };
  if (choice && choice->tuned && !model.sketch && std::ranges::any_of(choice->schedule, is_missing))
    choice.reset();
  try {
    if (choice) return lowered(*choice);
    const size_t variant = rules::default_variant(task.task, target);
    return lowered({variant, rules::default_schedule(variants[variant], target, model.packing)});
  } catch (const Error& error) {
    // A schedule that was imported, or tuned for another size, may be refused. The model must still run.
    if (choice && choice->tuned) return lower_task(model, position, std::nullopt, target);
    fail("cannot compile {}: {}", task.name, error.what());
  }
}

bool run_alike(const Choice& a, const Choice& b) {
  return a.variant == b.variant && to_text(a.schedule) == to_text(b.schedule);
}

Target target_of(const loopwright::Options& options) {
  return with_caps(model::tried(find_target(options.target, options.threads)), options);
}

Target with_caps(Target target, const loopwright::Options& options) {
  if (options.max_scratch_bytes || options.max_code_bytes)
    require_cpu(target.isa, "a cap on scratch memory or code");
  target.max_scratch_bytes = checked_cap(options.max_scratch_bytes, "scratch memory");
  target.max_code_bytes = checked_cap(options.max_code_bytes, "code");
  target.allows_variants = options.variants;
  return target;
}

bool is_over_cap(const Executable& executable, size_t task, const Target& target) {
  return !executable.device && measure::broken_cap(executable.kernels[task], target);
}

std::vector<std::string> broken_caps(const Executable& executable, const Target& target) {
  std::vector<std::string> lines;
  for (size_t task = 0; task < executable.kernels.size(); ++task) {
    if (const std::optional<std::string> broken = measure::broken_cap(executable.kernels[task], target)) {
      lines.push_back(fmt::format("{} {}: {}, or raise the cap", executable.plan().tasks[task].name, *broken,
                                  executable.source.has_fixed_schedule()
                                      ? "change its schedule"
                                      : "tune it further under the same caps"));
    }
  }
  return lines;
}

Compiler::Compiler(Target target)
    : target_(std::move(target)),
      code_(target_),
      pool_(std::make_shared<const ThreadPool>(compiling_threads(target_))) {}

std::shared_ptr<const Executable> Compiler::compile(model::ModelPlan plan, Choices choices,
                                                    const std::vector<const Executable*>& earlier) {
  return compile_on(*pool_, std::move(plan), std::move(choices), earlier);
}

std::shared_ptr<const Executable> Compiler::compile_aside(model::ModelPlan plan, Choices choices) {
  return compile_on(ThreadPool(1), std::move(plan), std::move(choices), {});
}

std::vector<std::shared_ptr<const Executable>> Compiler::compile_all(
    std::vector<std::pair<model::ModelPlan, Choices>> plans) {
  return model::compiling(target_.isa, [&] {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Executable>> made;
    for (auto& [plan, choices] : plans) {
      made.push_back(std::make_shared<Executable>(Executable{.source = std::move(plan), .pool = pool_}));
      compile_kernels(*pool_, *made.back(), std::move(choices), {});
    }
    for (const std::shared_ptr<Executable>& executable : made) link_and_prepare(*executable, *pool_, target_);
    return std::vector<std::shared_ptr<const Executable>>(made.begin(), made.end());
  });
}

std::shared_ptr<const Executable> Compiler::compile_on(const ThreadPool& threads, model::ModelPlan plan,
                                                       Choices choices,
                                                       const std::vector<const Executable*>& earlier) {
  return model::compiling(target_.isa, [&] {
    const std::lock_guard lock(mutex_);
    Executable executable{.source = std::move(plan), .pool = pool_};
    if (target_.gpu) {
      // A graph of launches has no loops.
      graph::write_out_steps(executable.source.plan);
      compile_for_device(executable, std::move(choices), earlier);
    } else {
      compile_kernels(threads, executable, std::move(choices), earlier);
      link_and_prepare(executable, threads, target_);
    }
    return std::make_shared<const Executable>(std::move(executable));
  });
}

void Compiler::compile_for_device(Executable& executable, Choices choices,
                                  const std::vector<const Executable*>& earlier) {
  const graph::Plan& plan = executable.plan();
  driver::Device& device = codegen::device_of(target_);
  std::vector<std::optional<codegen::GpuKernel>> built(plan.tasks.size());
  executable.choices.resize(plan.tasks.size());
  const auto build_task = [&](size_t task) {
    if (const Executable* lender = lender_for(earlier, task, choices[task])) {
      executable.choices[task] = choices[task].value_or(lender->choices[task]);
      built[task] = lender->device->kernel(task);
      return;
    }
    auto [choice, program] = lower_task(executable.source, task, std::move(choices[task]), target_);
    executable.choices[task] = std::move(choice);
    built[task].emplace(program, target_, alignment_of(plan, task));
  };
  pool_->for_each(built.size(), build_task);

  std::vector<codegen::GpuKernel> kernels;
  for (std::optional<codegen::GpuKernel>& kernel : built) {
    if (!kernel) internal_error("a task was left uncompiled");
    kernels.push_back(std::move(*kernel));
  }
  executable.device = std::make_shared<const DeviceCode>(executable, std::move(kernels), device, residents_);
}

void Compiler::compile_kernels(const ThreadPool& threads, Executable& executable, Choices choices,
                               const std::vector<const Executable*>& earlier) {
  const std::vector<graph::WeightedTask>& tasks = executable.plan().tasks;

  std::vector<std::optional<BuiltTask>> built(tasks.size());

  std::atomic<bool> has_stored = false;
  const auto build_task = [&](size_t task) {
    if (const Executable* lender = lender_for(earlier, task, choices[task])) {
      built[task] = {choices[task].value_or(lender->choices[task]), lender->kernels[task]};
      return;
    }
    const std::string request = executable.source.written_variant +
                                request_for(tasks[task].task, choices[task], executable.source.packing);
    std::optional<CompiledTask> compiled = code_.find(request);
    if (!compiled) {
      auto [choice, program] = lower_task(executable.source, task, std::move(choices[task]), target_);
      compiled = {std::move(choice), program.signature,
                  codegen::machine_code(program, target_, codegen::CodeFormat::Object)};
      code_.store(request, *compiled);
      has_stored = true;
    }
    built[task] = {std::move(compiled->choice),
                   codegen::Kernel(std::move(compiled->signature), compiled->object)};
  };
  threads.for_each(tasks.size(), build_task);
  if (has_stored) code_.trim();
  for (size_t task = 0; task < tasks.size(); ++task) {
    std::optional<BuiltTask>& one = built[task];
    if (!one) internal_error("a task was left uncompiled");

    executable.choices.push_back(std::move(one->choice));
    one->kernel.name_for_perf(tasks[task].name);
    executable.kernels.push_back(std::move(one->kernel));
  }
}

}  // namespace lw::engine
