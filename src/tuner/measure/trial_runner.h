#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tuner/measure/answer.h"
#include "tuner/measure/harness.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/serve.h"

namespace lw::measure {

/// What a worker has for all of its tasks.
struct WorkerServices {
  Lowering lower;
  /// Tells the measurer how long to wait, and whom to blame if the worker then dies.
  std::function<void(Phase)> announce;
  /// Ends the worker as a crash would, and tells the measurer why.
  std::function<void(const std::string& cause)> abandon;
  std::function<lw_pool*(int threads)> pool;
};

/// Holds the trials of one problem, and keeps its data, its right answer and its incumbent between them.
///
/// The reference can take many times as long as a good schedule, so it runs only once
/// a candidate wins, or disagrees with the first incumbent. Until then that incumbent's answer stands in.
class TrialRunner {
 public:
  /// These two throw if the incumbent or the reference fails, and the runner is then of no more use.
  TrialRunner(const Trial& first, const WorkerServices& services);
  Measurement measure(const Trial& trial);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  /// False if a wrong candidate has damaged the data.
  [[nodiscard]] bool is_sound() const { return is_sound_; }
  /// Roughly, the memory held.
  [[nodiscard]] size_t bytes() const { return 2 * bench_.harness->bytes(); }

 private:
  struct Bench {
    std::unique_ptr<Harness> harness;
    Answer answer;
    Candidate incumbent;
    std::unique_ptr<LoadedKernel> incumbent_kernel;
    /// As last measured.
    double incumbent_seconds = 0;
    /// Made when a candidate of its own variant first needs it.
    std::unique_ptr<LoadedKernel> unguarded_incumbent;
  };

  /// A kernel, or why there is none.
  using Built = std::variant<codegen::AnyKernel, std::string>;

  /// A variant's guard and fallback take longer to compile than the variant does, and most candidates lose
  /// even without them.
  enum class Form : std::uint8_t { Unguarded, Whole };

  [[nodiscard]] Form first_form(const Trial& trial, const Candidate& candidate) const;
  [[nodiscard]] codegen::AnyKernel build(const Candidate& candidate, const Target& target,
                                         Form form = Form::Whole) const;
  [[nodiscard]] Built try_to_build(const Candidate& candidate, Form form) const;
  /// Compiles the trial's candidate and the upcoming ones, on every core.
  void build_ahead(const Trial& trial);
  /// For work whose time is not known yet, and which is not the candidate's.
  void announce_preparation(std::string activity) const;
  void announce_candidate(std::string activity, double allowed_seconds) const;

  [[nodiscard]] std::unique_ptr<Harness> make_harness(std::vector<Array> arguments) const;
  [[nodiscard]] Bench set_up(const Candidate& incumbent) const;
  void replace_incumbent(const Candidate& incumbent);
  void consult_reference();
  Measurement time_incumbent();
  /// The candidate's loss, unless it deserves to be built whole.
  std::optional<Measurement> screen(const Trial& trial, const Built& unguarded);
  /// A candidate that wins becomes the incumbent.
  Measurement challenge(const Trial& trial, const Built& built);
  /// Checks a candidate, and times it beside a form of the incumbent.
  Measurement contest(const Trial& trial, const Built& built, LoadedKernel& rival);
  /// Runs a kernel once, and says how its answer is wrong, if it is.
  std::optional<std::string> check(LoadedKernel& loaded, double& seconds);
  Measurement reject(const std::string& difference);

  const WorkerServices* services_;
  Problem problem_;
  TimeLimits limits_;
  /// Only candidates are held to the caps.
  Target target_;
  Target capped_target_;
  std::vector<Computation> variants_;
  Bench bench_;
  /// Candidates that wait for their trial.
  std::map<Candidate, Built> built_;
  bool has_reference_ = false;
  bool is_sound_ = true;
};

}  // namespace lw::measure
