#include <algorithm>
#include <mutex>
#include <utility>

#include "support/base/worker_memory.h"
#include "tools/autotune/costs/definitions.h"
#include "tools/autotune/costs/kernel_setup.h"
#include "tools/autotune/costs/kernel_tuner_macros.h"
#include "tools/autotune/costs/kernel_worker.h"

namespace loopwright::autotune {
namespace {

namespace driver = lw::driver;
using Status = Reply::Status;

driver::DeviceId device_id(Language language, int platform, int device) {
  return {language == Language::Cuda ? driver::Api::Cuda : driver::Api::OpenCL, platform, device};
}

class KernelCost {
 public:
  explicit KernelCost(DeviceKernel kernel)
      : kernel_(std::move(kernel)),
        layout_(layout_of(kernel_)),
        memory_(layout_.total_bytes),
        worker_(kernel_.check_interrupt, &memory_) {
    for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) {
      // Taken out of the kernel, so that only the shared copy stays.
      const std::vector<std::byte> bytes = std::move(kernel_.arguments[i].bytes);
      std::ranges::copy(bytes, memory_.bytes().subspan(layout_.arguments[i].input_offset).begin());
    }
    open_device();
  }

  Outcome evaluate(const Configuration& configuration) {
    const std::scoped_lock lock(one_at_a_time_);
    const auto sizes = grid_of(kernel_, configuration, device_);
    if (const auto* reason = std::get_if<std::string>(&sizes)) return {Failure::Run, *reason};
    const auto& grid = std::get<driver::Grid>(sizes);
    const CompileKernel code{kernel_.kernel_tuner_macros
                                 ? with_kernel_tuner_macros(kernel_, configuration, grid)
                                 : with_macros(configuration, kernel_.source),
                             kernel_.name, kernel_.flags};

    const bool old_worker = worker_.running();
    Outcome outcome = measure(code, grid);
    // On a CPU, an earlier kernel's stray writes may be to blame.
    if (crashed_ && old_worker) outcome = measure(code, grid);
    if (const std::optional<std::string> name = redefined_parameter(configuration, outcome.message)) {
      lw::fail(
          "the source of {0} redefines the parameter {1}, so tuning it would change nothing: remove that "
          "#define, or put it under #ifndef {1}",
          kernel_.name, *name);
    }
    // A signal that was sent to every process is no fault of the configuration.
    if (!outcome.valid() && kernel_.check_interrupt) kernel_.check_interrupt();
    return outcome;
  }

 private:
  void open_device() {
    device_ = worker_.reach_device(
        OpenDevice{device_id(kernel_.language, kernel_.platform, kernel_.device), layout_});
  }

  Outcome measure(const CompileKernel& code, const driver::Grid& grid) {
    if (!worker_.running()) open_device();
    crashed_ = false;
    Seconds time_left = kernel_.timeout;
    const Reply compiled = worker_.ask(code, time_left);
    if (compiled.status != Status::Done) return failure_of(compiled, Failure::Compile);

    double total = 0;
    for (int run = -kernel_.warmups; run < kernel_.runs; ++run) {
      const bool first = run == -kernel_.warmups;
      const Reply launched = worker_.ask(LaunchKernel{grid, first}, time_left);
      if (launched.status != Status::Done) return failure_of(launched, Failure::Run);
      has_run_ = true;
      if (const std::string difference = first ? check_results() : ""; !difference.empty()) {
        return {Failure::WrongResult, difference};
      }
      if (run >= 0) total += static_cast<double>(launched.nanoseconds);
    }
    return total / kernel_.runs;
  }

  [[nodiscard]] std::string check_results() const {
    for (const ResultCheck& check : kernel_.checks) {
      const SharedArgument& argument = layout_.arguments[check.argument];
      const std::string difference =
          check.difference(memory_.bytes().subspan(argument.result_offset.value_or(0), argument.size));
      if (!difference.empty()) return fmt::format("argument {} is wrong: {}", check.argument, difference);
    }
    return "";
  }

  /// `stage` is Compile or Run.
  Outcome failure_of(const Reply& reply, Failure stage) {
    const std::string_view activity = stage == Failure::Compile ? "compiling" : "running";
    // Once a configuration has run, macros must be what changed the kernel's signature.
    if (reply.status == Status::Mismatch && !has_run_) throw lw::Error(reply.message);
    if (reply.status == Status::Timeout) {
      return {Failure::Timeout,
              fmt::format("the kernel was still {} after {:g} s", activity, kernel_.timeout.count())};
    }
    crashed_ = reply.status == Status::Crash;
    if (crashed_) return {stage, fmt::format("the kernel crashed while {}: {}", activity, reply.message)};
    return {stage, reply.message};
  }

  DeviceKernel kernel_;
  MemoryLayout layout_;
  lw::WorkerMemory memory_;
  KernelWorker worker_;
  driver::DeviceInfo device_;
  std::mutex one_at_a_time_;
  bool crashed_ = false;
  bool has_run_ = false;
};

}  // namespace

CostFunction kernel_cost(DeviceKernel kernel) {
  validate(kernel);
  return [cost = std::make_shared<KernelCost>(std::move(kernel))](const Configuration& configuration) {
    return cost->evaluate(configuration);
  };
}

DeviceInfo device_info(Language language, int platform, int device) {
  const driver::DeviceInfo info =
      KernelWorker({}, nullptr).reach_device(DescribeDevice{device_id(language, platform, device)});
  return {info.name, info.local_memory_bytes, info.max_group_size, info.max_group_extent};
}

}  // namespace loopwright::autotune
