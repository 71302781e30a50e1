#include "tools/autotune/costs/kernel_server.h"

#include <cstdio>

#include "support/base/worker_memory.h"
#include "support/base/worker_process.h"
#include "tools/autotune/costs/kernel_protocol.h"

namespace loopwright::autotune {
namespace {

namespace driver = lw::driver;

/// PoCL's compiler counts its warnings on standard error, which holds the tuner's progress. The log has them
/// all.
class MutedErrors {
 public:
  MutedErrors() {
    const lw::Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null");
    dup2(nowhere.number(), STDERR_FILENO);
  }
  ~MutedErrors() { dup2(saved_.number(), STDERR_FILENO); }

 private:
  lw::Descriptor saved_{dup(STDERR_FILENO), "keep standard error"};
};

/// An open device, with a kernel's arguments on it.
class Stage {
 public:
  explicit Stage(const OpenDevice& request)
      : arguments_(request.layout.arguments),
        memory_(lw::WorkerMemory::of_parent(request.layout.total_bytes, request.layout.input_bytes)),
        device_(driver::open(request.device)) {
    for (const SharedArgument& argument : arguments_) {
      buffers_.push_back(argument.kind == KernelArgument::Kind::Buffer ? device_->allocate(argument.size)
                                                                       : nullptr);
    }
  }

  void compile(const CompileKernel& request) {
    driver::Source source{.text = request.source, .flags = request.flags, .kernels = {request.name}};
    for (const SharedArgument& argument : arguments_) {
      if (argument.kind == KernelArgument::Kind::Symbol) source.variables.push_back(argument.name);
    }
    program_ = device_->compile(source);
    kernel_ = request.name;
  }

  std::chrono::nanoseconds launch(const LaunchKernel& request) {
    const std::chrono::nanoseconds time = program_->launch(kernel_, request.grid, upload());
    for (std::size_t i = 0; request.fetch_results && i < arguments_.size(); ++i) {
      if (const std::optional<std::size_t> offset = arguments_[i].result_offset) {
        buffers_[i]->download(memory_.bytes().subspan(*offset, arguments_[i].size));
      }
    }
    return time;
  }

 private:
  [[nodiscard]] std::span<const std::byte> input(const SharedArgument& argument) const {
    return memory_.bytes().subspan(argument.input_offset, argument.size);
  }

  std::vector<driver::Argument> upload() {
    std::vector<driver::Argument> passed;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const SharedArgument& argument = arguments_[i];
      switch (argument.kind) {
        case KernelArgument::Kind::Scalar: passed.emplace_back(input(argument)); break;
        case KernelArgument::Kind::Local: passed.emplace_back(driver::LocalMemory{argument.size}); break;
        case KernelArgument::Kind::Symbol: program_->set_variable(argument.name, input(argument)); break;
        case KernelArgument::Kind::Buffer:
          buffers_[i]->upload(input(argument));
          passed.emplace_back(buffers_[i].get());
          break;
      }
    }
    return passed;
  }

  std::vector<SharedArgument> arguments_;
  lw::WorkerMemory memory_;
  std::unique_ptr<driver::Device> device_;
  /// Null for an argument of another kind.
  std::vector<std::unique_ptr<driver::Buffer>> buffers_;
  std::unique_ptr<driver::Program> program_;
  std::string kernel_;
};

class KernelServer {
 public:
  Reply answer(const Request& request) {
    try {
      return std::visit([this](const auto& asked) { return perform(asked); }, request);
    } catch (const driver::Mismatch& error) {
      return {Reply::Status::Mismatch, error.what()};
    } catch (const driver::Fault& error) {
      return {Reply::Status::Fault, error.what()};
    } catch (const std::exception& error) {
      return {Reply::Status::Refused, error.what()};
    }
  }

 private:
  static Reply perform(const DescribeDevice& request) { return {.device = driver::describe(request.device)}; }

  Reply perform(const OpenDevice& request) {
    stage_ = std::make_unique<Stage>(request);
    return {.device = driver::describe(request.device)};
  }

  Reply perform(const CompileKernel& request) {
    const MutedErrors muted;
    stage_->compile(request);
    return {};
  }

  Reply perform(const LaunchKernel& request) { return {.nanoseconds = stage_->launch(request).count()}; }

  std::unique_ptr<Stage> stage_;
};

}  // namespace

int serve_kernels(std::span<char* const> arguments) {
  try {
    lw::Channel parent = lw::connect_to_parent(arguments);
    KernelServer server;
    while (!parent.closed()) {
      if (const std::optional<lw::Message> message = parent.receive(std::chrono::hours(1))) {
        parent.send(encode(server.answer(decode_request(*message))));
      }
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

}  // namespace loopwright::autotune
