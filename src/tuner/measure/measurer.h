#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lw::measure {

/// A task, and the conditions under which it is timed.
struct Problem {
  /// Kernel texts. The first, unscheduled, defines the right answer.
  std::vector<std::string> variants;
  /// A name for `find_target`.
  std::string isa;
  int threads = 1;
  /// Constants are flushed from the caches before each timed run, as a large network would evict them.
  bool cold_weights = false;
  /// As in Target. A candidate over a cap is refused, and any right one beats an incumbent that is over.
  std::optional<std::int64_t> max_scratch_bytes;
  std::optional<std::int64_t> max_code_bytes;
  /// Inputs are written anew before each timed run, by all threads, as the kernel before it in a network
  /// would.
  bool produced_inputs = false;

  friend bool operator==(const Problem&, const Problem&) = default;
};

struct Candidate {
  std::size_t variant = 0;
  std::string schedule;

  friend auto operator<=>(const Candidate&, const Candidate&) = default;
};

/// Each candidate is timed against the incumbent, and takes its place for the rest of the batch if it is
/// faster. A candidate that is the incumbent is only timed.
struct Batch {
  Problem problem;
  Candidate incumbent;
  std::vector<Candidate> candidates;
  /// If not 0, there is no race and no winner: each candidate gets so many pairs of runs, unless it is
  /// hopeless.
  int pairs = 0;
  /// The caller's number for the batch, which its measurements bear.
  std::int64_t id = 0;
};

struct Measurement {
  enum class Verdict : std::uint8_t {
    /// Gives the right answer, and has won two independent series of paired runs. Against an
    /// incumbent that is over a cap it need not win, and may be slower.
    Faster,
    NotFaster,
    /// Does not compile, is over a cap, or cannot prepare its constants.
    Refused,
    Crashed,
    TimedOut,
    Wrong,
    /// The incumbent or the reference failed, so nothing is known about the candidate.
    Unmeasurable,
  };

  Verdict verdict = Verdict::Unmeasurable;
  /// For Faster and NotFaster. The quotient of these two is the paired speed-up.
  double seconds = 0;
  double incumbent_seconds = 0;
  /// For the other verdicts: what went wrong.
  std::string failure;
  std::int64_t batch = 0;

  [[nodiscard]] bool timed() const { return verdict == Verdict::Faster || verdict == Verdict::NotFaster; }
};

/// Builds, checks and times candidates somewhere else. Work that the caller does while a batch is in hand
/// disturbs the timing, but for what it does between one measurement and asking for the next.
class Measurer {
 public:
  Measurer() = default;
  Measurer(const Measurer&) = delete;
  Measurer& operator=(const Measurer&) = delete;
  virtual ~Measurer() = default;

  /// How many batches it takes to keep it busy.
  [[nodiscard]] virtual std::size_t capacity() const { return 1; }
  /// Queues a batch behind any earlier ones.
  virtual void submit(Batch batch) = 0;
  /// The next measurement of some batch, in its candidates' order; nothing if none is ready within `wait`.
  virtual std::optional<Measurement> next(std::chrono::milliseconds wait) = 0;
  /// Abandons, at once, every candidate whose measurement has not been returned.
  virtual void cancel() = 0;
};

}  // namespace lw::measure
