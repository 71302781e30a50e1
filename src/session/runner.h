#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "session/executable.h"

namespace lw {

/// One caller's memory for running an executable.
class Runner {
 public:
  explicit Runner(std::shared_ptr<const Executable> executable);

  [[nodiscard]] const Executable& executable() const { return *executable_; }
  /// The bytes of its arena and workspace.
  [[nodiscard]] size_t scratch_bytes() const { return scratch_bytes_; }

  /// Points the calls at `inputs` and at new outputs, which it returns, and prepares any constants among
  /// the inputs. The caller keeps all these arrays alive for as long as it runs.
  [[nodiscard]] std::vector<Array> bind(std::span<const Array* const> inputs);

  /// Binds and runs. `open_sizes` has a value for each slot of a plan that has any.
  [[nodiscard]] std::vector<Array> run_on(std::span<const Array* const> inputs,
                                          std::span<const int64_t> open_sizes = {});

  /// Makes every call, through the network's entry point. Allocates nothing.
  void run() const;
  /// Makes one call. The earlier ones must have been made.
  void run(size_t call) const;
  [[nodiscard]] std::vector<void*> arguments(size_t call) const;

 private:
  /// A call's arguments, then its prepared buffers.
  [[nodiscard]] std::vector<void*> buffers(size_t call) const;
  void run_network(std::span<const int64_t> open_sizes) const;
  void prepare_if_changed(size_t call);
  [[noreturn]] void fail_in(size_t call, std::string_view reason) const;

  std::shared_ptr<const Executable> executable_;
  size_t scratch_bytes_ = 0;
  std::shared_ptr<void> scratch_;
  void* workspace_ = nullptr;
  /// The start of each region of the memory map.
  std::vector<void*> regions_;
  /// For each output, the memory of its latest results.
  std::vector<std::vector<std::shared_ptr<void>>> kept_outputs_;
  /// By input of open size: an array with room for it.
  std::map<size_t, Array> roomy_inputs_;
  /// By call, a copy of the constants that it last prepared: comparing is far quicker than preparing again.
  std::map<size_t, std::vector<std::string>> prepared_from_;
};

}  // namespace lw
