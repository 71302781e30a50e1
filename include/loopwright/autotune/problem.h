#pragma once

// Problems in the T1 format and results in the T4 format: see docs/reference/autotune-files.md.
// Whatever is wrong with a file throws Error, which names the file and the place in it.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loopwright/autotune/abort.h"
#include "loopwright/autotune/kernel.h"

namespace loopwright::autotune {

/// What a number of a Cost means, such as "time" in "milliseconds". The unit may be empty.
struct Objective {
  std::string name;
  std::string unit;
};

struct NamedCost {
  CostFunction function;
  std::vector<Objective> objectives;
};

/// A T1 file. Each part but the space is read only when it is asked for, so a fault elsewhere does no harm.
class LOOPWRIGHT_API Problem {
 public:
  explicit Problem(const std::filesystem::path& file);

  [[nodiscard]] const Space& space() const;
  /// One of `technique_names()`, or nothing if the file leaves the choice open.
  [[nodiscard]] std::optional<std::string> technique() const;
  /// Met once any of the file's budgets is spent. Empty if it has none.
  [[nodiscard]] AbortCondition budget() const;
  /// Empty if the file names none.
  [[nodiscard]] std::filesystem::path output_file() const;
  [[nodiscard]] DeviceKernel kernel() const;
  /// Turns a cost in nanoseconds into one in the file's unit of time.
  [[nodiscard]] NamedCost timed(CostFunction nanoseconds) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

/// The one of `technique_names()` that "SimulatedAnnealing", "brute_force" and the like stand for.
LOOPWRIGHT_API std::string standard_technique_name(const std::string& written);

struct Replay {
  /// Throws Error for a configuration that the file lacks.
  NamedCost cost;
  /// The part of the space that the file has results for.
  Space covered;
};

/// Looks costs up in a T4 file, plain or gzipped.
LOOPWRIGHT_API Replay replay(const std::filesystem::path& results, const Space& space);

/// A T4 file to be written. Make it before tuning, to learn of a bad path while nothing can be lost.
class LOOPWRIGHT_API ResultsFile {
 public:
  /// Throws Error if the file cannot be written, or holds anything but earlier results.
  explicit ResultsFile(std::filesystem::path file);

  /// An earlier file stays whole until the new one is complete. A name that ends in ".gz" is compressed.
  /// A history with nothing valid replaces no results, and then the answer is false.
  [[nodiscard]] bool write(const History& history, const std::vector<Objective>& objectives) const;

 private:
  std::filesystem::path file_;
};

}  // namespace loopwright::autotune
