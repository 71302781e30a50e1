#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "session/engine/runner.h"
#include "session/model/variation.h"
#include "support/base/caller_limit.h"
#include "support/base/fork_lock.h"

namespace lw::engine {

/// An executable that any number of threads may run at once.
class SharedExecutable {
 public:
  explicit SharedExecutable(std::shared_ptr<const Executable> executable);

  [[nodiscard]] const std::shared_ptr<const Executable>& executable() const { return executable_; }
  /// Of one runner.
  [[nodiscard]] size_t scratch_bytes() const { return scratch_bytes_; }
  /// For each output, which of its sizes and elements follow the open sizes.
  [[nodiscard]] const std::vector<model::Variations>& variations() const { return variations_; }

  /// An interrupt stops a run that is expected to be long.
  std::vector<Array> run(std::span<const Array* const> inputs, std::span<const int64_t> open_sizes = {},
                         std::span<const Array> into = {});
  /// Frees the memory of the runners that are not in use.
  void rest();

 private:
  std::unique_ptr<Runner> take_runner();

  std::shared_ptr<const Executable> executable_;
  size_t scratch_bytes_ = 0;
  std::vector<model::Variations> variations_;
  /// What the last run took, over the product of its open sizes.
  std::atomic<double> seconds_per_unit_ = std::numeric_limits<double>::infinity();
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<Runner>> idle_;
  /// With open sizes, each runner reserves so many addresses that a few hundred would leave the process none.
  CallerLimit callers_{std::max(4U, std::thread::hardware_concurrency())};
};

using model::ShapeKey;

/// The executables for the shapes that were used last. Safe to use from several threads.
class ShapeCache {
 public:
  static constexpr size_t kMaxEntries = 32;
  /// Of all but the newest entry together.
  static constexpr size_t kMaxScratchBytes = size_t{512} << 20;

  /// Older entries keep their code, but must fault their memory in again.
  static constexpr size_t kMaxAwake = 8;

  /// Null if the key is new.
  std::shared_ptr<SharedExecutable> find(const ShapeKey& key);
  std::shared_ptr<SharedExecutable> add(const ShapeKey& key, std::shared_ptr<const Executable> executable);

 private:
  struct Entry {
    ShapeKey key;
    std::shared_ptr<SharedExecutable> executable;
  };

  void insert(Entry entry);
  void rest_oldest_awake();

  ForkSafeMutex mutex_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
};

}  // namespace lw::engine
