#include "support/driver/cuda_program.h"

#include <fmt/format.h>

#include <tuple>
#include <utility>

namespace lw::driver {
namespace {

/// The arguments as cuLaunchKernel takes them.
struct Parameters {
  explicit Parameters(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) {
      if (const auto* local = std::get_if<LocalMemory>(&argument)) {
        shared_bytes += local->bytes;
      } else if (const auto* scalar = std::get_if<Scalar>(&argument)) {
        add(scalar->data(), scalar->size());
      } else {
        add(&static_cast<const CudaBuffer*>(std::get<const Buffer*>(argument))->address(),
            sizeof(CudaAddress));
      }
    }
  }

  void add(const void* value, std::size_t size) {
    values.push_back(const_cast<void*>(value));
    sizes.push_back(size);
  }

  std::vector<void*> values;
  std::vector<std::size_t> sizes;
  std::size_t shared_bytes = 0;
};

/// A launch checks nothing: it reads as many bytes as the kernel takes.
void check_sizes(CudaFunction function, const std::string& kernel, const std::vector<std::size_t>& given) {
  if (cuda().cuFuncGetParamInfo == nullptr) return;
  std::vector<std::size_t> taken;
  for (std::size_t offset = 0, size = 0;
       cuda().cuFuncGetParamInfo(function, taken.size(), &offset, &size) == 0;) {
    taken.push_back(size);
  }
  check_argument_count(kernel, taken.size(), given.size());
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (taken[i] == given[i]) continue;
    throw Mismatch(fmt::format("argument {} of the kernel {} has {} bytes, but is given {}", i, kernel,
                               taken[i], given[i]));
  }
}

unsigned launch_size(std::int64_t size) {
  if (size < 0 || size > INT32_MAX)
    fail("CUDA cannot launch with a size of {}: the limit is {}", size, INT32_MAX);
  return static_cast<unsigned>(size);
}

class CudaProgram final : public Program {
 public:
  CudaProgram(CudaContext context, CudaBinary binary) : context_(context), binary_(std::move(binary)) {
    CudaModule module = nullptr;
    check_cuda(cuda().cuModuleLoadData(&module, binary_.image.c_str()), "load the compiled kernel");
    module_.reset(module);
  }

  CudaProgram(const CudaProgram&) = delete;
  CudaProgram& operator=(const CudaProgram&) = delete;
  ~CudaProgram() override {
    const Entered entered(context_);
    end_.reset();
    start_.reset();
    module_.reset();
  }

  [[nodiscard]] std::string log() const override { return binary_.log; }

  void set_variable(const std::string& name, std::span<const std::byte> bytes) override {
    const Entered entered(context_);
    CudaAddress address = 0;
    std::size_t size = 0;
    check_cuda(cuda().cuModuleGetGlobal_v2(&address, &size, module_.get(), binary_.symbols.at(name).c_str()),
               "find the variable " + name);
    if (bytes.size() > size) {
      throw Mismatch(fmt::format("the variable {} has {} bytes, but is given {}", name, size, bytes.size()));
    }
    check_cuda(cuda().cuMemcpyHtoD_v2(address, bytes.data(), bytes.size()), "set the variable " + name);
  }

  std::chrono::nanoseconds launch(const std::string& kernel, const Grid& grid,
                                  std::span<const Argument> arguments) override {
    const Entered entered(context_);
    auto [node, parameters] = resolve({this, kernel, grid, {arguments.begin(), arguments.end()}});
    const auto& [blocks, threads] = std::tie(node.blocks, node.threads);
    const std::string action = fmt::format("launch {} with grid {} and block {}", kernel,
                                           fmt::join(blocks, " x "), fmt::join(threads, " x "));
    // An upload may still be under way.
    check_cuda(cuda().cuCtxSynchronize(), action);
    check_cuda(cuda().cuEventRecord(start_.get(), nullptr), action);
    check_cuda(cuda().cuLaunchKernel(node.function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                                     threads[2], node.shared_bytes, nullptr, parameters.data(), nullptr),
               action);
    int status = cuda().cuEventRecord(end_.get(), nullptr);
    if (status == 0) status = cuda().cuCtxSynchronize();
    if (status != 0) throw Fault(fmt::format("the kernel {} failed: {}", kernel, cuda_error_name(status)));
    return time_between(start_.get(), end_.get());
  }

  [[nodiscard]] CudaFunction function(const std::string& kernel) const {
    CudaFunction function = nullptr;
    check_cuda(cuda().cuModuleGetFunction(&function, module_.get(), binary_.symbols.at(kernel).c_str()),
               "load the kernel " + kernel);
    return function;
  }

 private:
  CudaContext context_;
  CudaBinary binary_;
  Owned<CudaModule> module_{nullptr, cuda().cuModuleUnload};
  Owned<CudaEvent> start_ = create_cuda_event();
  Owned<CudaEvent> end_ = create_cuda_event();
};

}  // namespace

CudaLaunch resolve(const Launch& launch) {
  CudaKernelNode node{static_cast<const CudaProgram*>(launch.program)->function(launch.kernel)};
  Parameters parameters(launch.arguments);
  check_sizes(node.function, launch.kernel, parameters.sizes);
  node.shared_bytes = launch_size(static_cast<std::int64_t>(parameters.shared_bytes));
  // A kernel gets more than 48 KB only by asking.
  if (node.shared_bytes > 0) {
    check_cuda(
        cuda().cuFuncSetAttribute(node.function, kMaxDynamicSharedBytes, static_cast<int>(node.shared_bytes)),
        fmt::format("give a block {} bytes of shared memory", node.shared_bytes));
  }
  const Extent group = launch.grid.group.value_or(Extent{});
  for (std::size_t i = 0; i < group.size(); ++i) {
    invariant(group[i] > 0 && launch.grid.items[i] % group[i] == 0,
              "a CUDA grid is not made of whole blocks");
    node.blocks[i] = launch_size(launch.grid.items[i] / group[i]);
    node.threads[i] = launch_size(group[i]);
  }
  return {node, std::move(parameters.values)};
}

Owned<CudaEvent> create_cuda_event() {
  CudaEvent event = nullptr;
  check_cuda(cuda().cuEventCreate(&event, 0), "make an event");
  return {event, cuda().cuEventDestroy_v2};
}

std::chrono::nanoseconds time_between(CudaEvent start, CudaEvent end) {
  float milliseconds = 0;
  check_cuda(cuda().cuEventElapsedTime(&milliseconds, start, end), "time the kernel");
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double, std::milli>(milliseconds));
}

std::unique_ptr<Program> load_cuda(CudaContext context, CudaBinary binary) {
  const Entered entered(context);
  return std::make_unique<CudaProgram>(context, std::move(binary));
}

}  // namespace lw::driver
