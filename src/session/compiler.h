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

/// Makes executables that share one thread pool, and their prepared constants. Callers take turns.
class Compiler {
 public:
  explicit Compiler(Target target);

  [[nodiscard]] const Target& target() const { return target_; }

  /// `between_jobs` runs now and then on the calling thread, and may throw to give up.
  std::shared_ptr<const Executable> compile(ModelPlan plan, Choices choices,
                                            const std::function<void()>& between_jobs = {});

 private:
  Target target_;
  std::shared_ptr<const ThreadPool> pool_;
  std::mutex mutex_;
  PreparedCache prepared_;
};

}  // namespace lw
