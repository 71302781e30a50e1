#pragma once

#include <atomic>
#include "session/engine/compiler.h"
#include "session/model/compiling.h"

namespace lw::engine {

/// Compiles all the plans of one session, with the best schedules that its database holds.
class SessionCompiler {
 public:
  /// Refuses a bad database now, even if no shape is known yet.
  explicit SessionCompiler(loopwright::Options options);

  [[nodiscard]] const loopwright::Options& options() const { return options_; }
  [[nodiscard]] const Target& target() const { return compiler_.target(); }
  [[nodiscard]] int64_t compilations() const { return compilations_; }

  /// All that may compile goes through here, before it takes any lock.
  template <typename Work>
  auto compiling(Work work) const {
    require_usable_device();
    return model::compiling(options_.target, work);
  }

  /// Whether a caller waits for the code.
  enum class Need : std::uint8_t { Now, Later };
  std::shared_ptr<const Executable> compile(model::ModelPlan plan, Need need = Need::Now);
  /// See `Compiler::compile_all`.
  std::vector<std::shared_ptr<const Executable>> compile_all(std::vector<model::ModelPlan> plans);

 private:
  void require_usable_device() const;
  /// Refuses one that is over a cap.
  void count(const Executable& executable);
  /// Opened anew for each compilation, so that nothing stays open across a fork.
  [[nodiscard]] records::RecordStore open_database() const;

  loopwright::Options options_;
  Compiler compiler_;
  std::atomic<int64_t> compilations_ = 0;
};

}  // namespace lw::engine
