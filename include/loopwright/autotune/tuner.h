#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "loopwright/autotune/abort.h"
#include "loopwright/autotune/technique.h"

namespace loopwright::autotune {

struct TunerOptions {
  /// Null means the model-guided one.
  std::shared_ptr<Technique> technique;
  std::uint64_t seed = 0;
  /// Each evaluation is added to this file as it ends, and a run resumes from what the file holds. It
  /// is locked for as long as the tuner lives.
  std::filesystem::path log;
  /// A few words such as "wall time in milliseconds". A log that was begun with other words is refused.
  std::string cost_meaning;
  /// With a limit, a copy of the cost function runs on a thread of its own. A call that overruns cannot be
  /// stopped, so it is recorded as a failure and the tuner throws Error.
  std::optional<Seconds> timeout;
  /// Called after each evaluation, with the share done if the abort condition knows it. Return false to stop.
  std::function<bool(const History&, std::optional<double>)> progress;
};

class LOOPWRIGHT_API Tuner {
 public:
  explicit Tuner(Space space, TunerOptions options = {});
  Tuner(Tuner&&) noexcept;
  Tuner& operator=(Tuner&&) noexcept;
  ~Tuner();

  /// Measures one new configuration. Returns false if none is left.
  bool step(const CostFunction& cost);
  /// Takes steps until `abort` is met or nothing is left. After an exception, `history()` is still whole.
  /// A `std::exception` of `cost` comes out nested in an Error that names the configuration.
  const History& tune(const CostFunction& cost, const AbortCondition& abort = {});

  [[nodiscard]] const History& history() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace loopwright::autotune
