#include "tuner/cost/sketch_features.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "compiler/schedule/legality.h"
#include "compiler/schedule/replay.h"
#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"

namespace lw::cost {
namespace {

// Fewer do not repay the start of a thread.
constexpr size_t kLeastPointsPerThread = 8;

/// Whether the line gives the same step at every point.
bool is_fixed(const Sketch::Line& line) {
  bool fixed = line.when == boolean(true);
  const auto check = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, Expr>) fixed = fixed && !contains(part, Op::Var);
    if constexpr (std::is_same_v<Part, std::vector<Expr>>)
      for (const Expr& number : part) fixed = fixed && !contains(number, Op::Var);
  };
  const auto check_all = [&](const auto&... parts) { (check(parts), ...); };
  std::visit([&](auto kind) { kind.syntax(check_all); }, line.step);
  return fixed;
}

/// Replays schedules of one sketch, keeping the tree that their common first steps leave.
class Replayer {
 public:
  Replayer(const Computation& computation, size_t common_steps)
      : computation_(computation), common_steps_(common_steps) {}

  LoopTree replay(std::span<const Step> schedule) {
    if (!start_) {
      LoopTree tree(computation_);
      for (const Step& step : schedule.first(common_steps_)) apply_step(tree, step);
      start_ = std::move(tree);
    }
    LoopTree tree = *start_;
    for (const Step& step : schedule.subspan(common_steps_)) apply_step(tree, step);
    check_legal(tree);
    return tree;
  }

 private:
  const Computation& computation_;
  size_t common_steps_;
  std::optional<LoopTree> start_;
};

}  // namespace

std::vector<std::optional<Features>> features_of(const Computation& computation, const Sketch& sketch,
                                                 std::span<const autotune::Point> points,
                                                 const Target& target, bool cold_weights) {
  std::vector<std::optional<Features>> features(points.size());
  const size_t common_steps = std::ranges::find_if_not(sketch.lines, is_fixed) - sketch.lines.begin();
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Replayer replayer(computation, common_steps);
    for (size_t i = next++; i < points.size(); i = next++) {
      try {
        features[i] = extract_features(replayer.replay(sketch.fill(points[i])), target, cold_weights);
      } catch (const Error&) {
        features[i] = std::nullopt;
      }
    }
  };
  const size_t threads = std::min<size_t>(compiling_threads(target), points.size() / kLeastPointsPerThread);
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < threads; ++i)
    others.push_back(std::async(std::launch::async, [&] { with_enough_stack(work); }));
  work();
  for (std::future<void>& other : others) other.get();
  return features;
}

}  // namespace lw::cost
