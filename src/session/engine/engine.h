#pragma once

#include <memory>
#include <span>
#include <vector>

#include "session/engine/executable.h"

namespace lw::engine {

/// The part of a Runner that differs between a CPU and a GPU. Its functions are the runner's of the same
/// names.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual size_t scratch_bytes() const = 0;
  virtual void bind(std::span<const Array* const> inputs, std::span<const Array> outputs) = 0;
  virtual void run(std::span<const int64_t> open_sizes) = 0;
  virtual void run_call(size_t call) = 0;
  virtual void time_calls(std::span<double> seconds) = 0;
  [[nodiscard]] virtual std::vector<void*> arguments(size_t call) = 0;
};

// The executable outlives both.
std::unique_ptr<Engine> make_host_engine(const Executable& executable);
std::unique_ptr<Engine> make_device_engine(const Executable& executable);

}  // namespace lw::engine
