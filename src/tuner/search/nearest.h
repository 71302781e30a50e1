#pragma once

#include <functional>
#include <map>
#include <string>

#include "tuner/search/stored.h"

namespace lw::search {

/// Lends a task that has no records the best schedule of the same layer at the nearest size that was tuned.
class NearestSchedules {
 public:
  /// Gives a computation its variants, which records do not list.
  using MakeTask = std::function<Task(Computation)>;

  /// `store` and `target` must outlive this.
  NearestSchedules(const records::RecordStore& store, const Target& target, MakeTask make_task);

  /// Nothing unless a tuned task has the same structure and constants, and a size within a factor of 4.
  [[nodiscard]] std::optional<StoredSchedule> find(const Task& task) const;

 private:
  const records::RecordStore* store_;
  const Target* target_;
  MakeTask make_task_;
  /// The texts of the tuned tasks, by family.
  std::multimap<std::string, std::string> tuned_;
};

}  // namespace lw::search
