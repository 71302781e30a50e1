#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "records/store.h"
#include "session/executable.h"
#include "session/prepared_cache.h"

namespace lw {

/// For each task of a plan, how to run it; nothing asks for the default schedule.
using Choices = std::vector<std::optional<Choice>>;

/// The schedule written for a kernel, whatever `store` holds; otherwise the best stored ones. A template
/// without one gets its first legal point.
Choices choose_schedules(const ModelPlan& model, const RecordStore& store, const Target& target);

bool run_alike(const Choice& a, const Choice& b);

/// The machine that `options` name, with their caps.
Target target_of(const loopwright::Options& options);

/// A line for each kernel that is over one of the target's caps.
std::vector<std::string> broken_caps(const Executable& executable, const Target& target);

/// Makes executables that share one thread pool, and their prepared constants. Callers take turns.
class Compiler {
 public:
  explicit Compiler(Target target);

  [[nodiscard]] const Target& target() const { return target_; }

  /// `between_jobs` runs now and then on the calling thread, and may throw to give up.
  /// `earlier` executables of the same plan lend the kernels whose schedules have not changed.
  std::shared_ptr<const Executable> compile(ModelPlan plan, Choices choices,
                                            const std::function<void()>& between_jobs = {},
                                            const std::vector<const Executable*>& earlier = {});

 private:
  Target target_;
  std::shared_ptr<const ThreadPool> pool_;
  std::mutex mutex_;
  PreparedCache prepared_;
};

}  // namespace lw
