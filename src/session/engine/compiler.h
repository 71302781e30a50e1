#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "session/engine/code_cache.h"
#include "session/engine/device_code.h"
#include "session/engine/executable.h"

#include "tuner/records/store.h"

namespace lw::engine {

/// For each task of a plan, how to run it; nothing asks for the default schedule.
using Choices = std::vector<std::optional<Choice>>;

/// The schedule written for a kernel, whatever `store` holds; otherwise the best stored ones. A template
/// without one gets its first legal point.
Choices choose_schedules(const model::ModelPlan& model, const records::RecordStore& store,
                         const Target& target);

/// The same, but a task without records borrows from the nearest size that was tuned.
Choices choose_or_borrow_schedules(const model::ModelPlan& model, const records::RecordStore& store,
                                   const Target& target);

struct LoweredTask {
  Choice choice;
  lower::Program program;
};

/// Without a choice, or if a stored one is refused, it takes the default schedule.
LoweredTask lower_task(const model::ModelPlan& model, size_t position, std::optional<Choice> choice,
                       const Target& target);

bool run_alike(const Choice& a, const Choice& b);

/// The machine that `options` name, with their caps.
Target target_of(const loopwright::Options& options);
Target with_caps(Target target, const loopwright::Options& options);

bool is_over_cap(const Executable& executable, size_t task, const Target& target);

/// A line for each kernel that is over one of the target's caps.
std::vector<std::string> broken_caps(const Executable& executable, const Target& target);

/// Makes executables that share one thread pool. Callers take turns.
class Compiler {
 public:
  explicit Compiler(Target target);

  [[nodiscard]] const Target& target() const { return target_; }

  /// `earlier` executables of the same plan lend the kernels whose schedules have not changed.
  std::shared_ptr<const Executable> compile(model::ModelPlan plan, Choices choices,
                                            const std::vector<const Executable*>& earlier = {});
  /// The same on the calling thread alone, which leaves the pool to the runs that go on meanwhile.
  std::shared_ptr<const Executable> compile_aside(model::ModelPlan plan, Choices choices);
  /// Several plans for a CPU. Their weights are packed last, when the compiler no longer takes up memory.
  std::vector<std::shared_ptr<const Executable>> compile_all(
      std::vector<std::pair<model::ModelPlan, Choices>> plans);

 private:
  std::shared_ptr<const Executable> compile_on(const ThreadPool& threads, model::ModelPlan plan,
                                               Choices choices,
                                               const std::vector<const Executable*>& earlier);
  void compile_kernels(const ThreadPool& threads, Executable& executable, Choices choices,
                       const std::vector<const Executable*>& earlier);
  void compile_for_device(Executable& executable, Choices choices,
                          const std::vector<const Executable*>& earlier);

  Target target_;
  CodeCache code_;
  std::shared_ptr<const ThreadPool> pool_;
  std::mutex mutex_;

  ResidentCache residents_;
};

}  // namespace lw::engine
