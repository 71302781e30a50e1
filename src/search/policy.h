#pragma once

#include <optional>

#include "search/task_space.h"

namespace lw {

/// Decides which points of one task's space to measure.
class Policy {
 public:
  Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  virtual ~Policy() = default;

  /// A point that has been neither proposed nor observed; nothing once there is none left.
  virtual std::optional<TaskSpace::Point> propose() = 0;
  /// A point's speed-up over the default schedule, from this run or an earlier one; 0 if it failed.
  virtual void observe(const TaskSpace::Point& point, double gain) = 0;
};

}  // namespace lw
