#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "session/executable.h"

namespace lw {

/// One caller's memory for running an executable, with every address that is known ahead filled in.
class Runner {
 public:
  explicit Runner(std::shared_ptr<const Executable> executable);

  [[nodiscard]] const Executable& executable() const { return *executable_; }
  /// The bytes of its arena and workspace.
  [[nodiscard]] size_t scratch_bytes() const { return scratch_bytes_; }

  /// Points the calls at `inputs` and at new outputs, which it returns, and prepares any constants among
  /// the inputs. The caller keeps all these arrays alive for as long as it runs.
  [[nodiscard]] std::vector<Array> bind(std::span<const Array* const> inputs);

  void run() const;
  /// Makes one call. The earlier ones must have been made.
  void run(size_t call) const;
  [[nodiscard]] std::span<void* const> arguments(size_t call) const;

 private:
  struct Step {
    const Kernel* kernel;
    std::vector<void*> buffers;
    bool prepares_on_bind;
    /// A copy of the constants that it last prepared: comparing them is far quicker than preparing again.
    std::optional<std::vector<std::string>> prepared_from;
  };

  /// An entry of some step's `buffers` that lies in an input or an output.
  struct Patch {
    size_t call;
    size_t position;
    Operand operand;
  };

  void prepare_if_changed(size_t call);

  std::shared_ptr<const Executable> executable_;
  size_t scratch_bytes_ = 0;
  std::shared_ptr<void> scratch_;
  /// For each output, the memory of its latest results.
  std::vector<std::vector<std::shared_ptr<void>>> kept_outputs_;
  void* workspace_ = nullptr;
  std::vector<Step> steps_;
  std::vector<Patch> patches_;
};

}  // namespace lw
