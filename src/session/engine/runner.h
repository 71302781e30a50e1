#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "session/engine/engine.h"
#include "session/engine/used_room.h"

namespace lw::engine {

/// Refuses a caller's array for an output that has another type or shape.
void require_fitting_output(std::string_view name, DType type, const Shape& shape, const Array& given);

/// One caller's memory for running an executable.
class Runner {
 public:
  explicit Runner(std::shared_ptr<const Executable> executable);

  [[nodiscard]] const Executable& executable() const { return *executable_; }
  /// The bytes of its arena and workspace.
  [[nodiscard]] size_t scratch_bytes() const { return scratch_bytes_; }

  /// Points the calls at `inputs` and at new outputs, which it returns, and prepares any constants among
  /// the inputs. The caller keeps all these arrays alive for as long as it runs. Unless `into` is empty, it
  /// has the arrays for the outputs.
  [[nodiscard]] std::vector<Array> bind(std::span<const Array* const> inputs,
                                        std::span<const int64_t> open_sizes = {},
                                        std::span<const Array> into = {});

  /// Binds and runs. `open_sizes` has a value for each slot of a plan that has any.
  [[nodiscard]] std::vector<Array> run_on(std::span<const Array* const> inputs,
                                          std::span<const int64_t> open_sizes = {},
                                          std::span<const Array> into = {});

  /// Makes every call, through the network's entry point or a GPU's graph. On a CPU it allocates nothing.
  void run() const { engine_->run({}); }

  /// Makes one call. The earlier ones must have been made.
  void run(size_t call) const { engine_->run_call(call); }

  /// Makes every call, and gives the seconds of each. On a GPU, no output is fetched.
  void time_calls(std::span<double> seconds) const { engine_->time_calls(seconds); }

  /// From a GPU, copies, which last until the next are asked for.
  [[nodiscard]] std::vector<void*> arguments(size_t call) const { return engine_->arguments(call); }

 private:
  std::shared_ptr<const Executable> executable_;
  std::unique_ptr<Engine> engine_;
  size_t scratch_bytes_ = 0;
  UsedRoom used_room_;
  /// For each output, the memory of its latest results, and its bytes.
  std::vector<std::vector<std::pair<std::shared_ptr<void>, size_t>>> kept_outputs_;
};

}  // namespace lw::engine
