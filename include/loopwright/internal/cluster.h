#pragma once

// What the Python package needs in order to measure on other machines. This is no part of the stable
// interface.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "loopwright/dataset.h"
#include "loopwright/tune.h"

namespace loopwright::internal {

/// Bytes that only the same version of Loopwright can read.
using Message = std::vector<std::string>;
/// Of one trial: the verdict, its seconds, the incumbent's, and what went wrong.
using Outcome = std::tuple<int, double, double, std::string>;

/// Machines of one kind. The functions are called on the calling thread.
struct Cluster {
  /// From `describe_hardware` on any of them.
  Message hardware;
  std::function<std::size_t()> machines;
  /// Has some machine give `job` to its JobRunner.
  std::function<void(std::int64_t id, const Message& job, std::size_t trials)> submit;
  /// A finished job; nothing if there is none within `seconds`.
  std::function<std::optional<std::pair<std::int64_t, std::vector<Outcome>>>(double seconds)> next;
};

/// The name that this machine's records are filed under, and its description.
LOOPWRIGHT_API std::pair<std::string, Message> describe_hardware(const std::string& target, int threads);

/// Measures on this machine, for one caller at a time.
class LOOPWRIGHT_API JobRunner {
 public:
  JobRunner();
  ~JobRunner();

  std::vector<Outcome> run(const Message& job);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

LOOPWRIGHT_API TuneResult tune_on(const Cluster& cluster, const std::vector<std::filesystem::path>& models,
                                  const Options& options, const TuneOptions& tuning);
LOOPWRIGHT_API dataset::Collected collect_on(const Cluster& cluster, const std::filesystem::path& folder,
                                             const dataset::CollectOptions& options);

}  // namespace loopwright::internal
