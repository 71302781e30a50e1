#include "support/driver/opencl_program.h"

#include <fmt/format.h>

#include "support/driver/opencl_flags.h"

namespace lw::driver {
namespace {

constexpr std::string_view kScalar = "a scalar";
constexpr std::string_view kBuffer = "a buffer";
constexpr std::string_view kLocal = "local memory";

std::string_view kind_of(const Argument& argument) {
  if (std::holds_alternative<Scalar>(argument)) return kScalar;
  return std::holds_alternative<LocalMemory>(argument) ? kLocal : kBuffer;
}

/// Nothing if the driver does not say.
std::optional<std::string_view> kind_of_parameter(cl_kernel kernel, cl_uint index) {
  cl_kernel_arg_address_qualifier space = 0;
  const cl_int status = opencl().clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                                    sizeof space, &space, nullptr);
  if (status != CL_SUCCESS) return std::nullopt;
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return kScalar;
  return space == CL_KERNEL_ARG_ADDRESS_LOCAL ? kLocal : kBuffer;
}

void set_argument(cl_kernel kernel, const std::string& name, cl_uint index, const Argument& argument) {
  const auto mismatch = [&](std::string_view how) {
    return Mismatch(
        fmt::format("argument {} of the kernel {} ({} {}) {}", index, name,
                    opencl_text(opencl().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME),
                    opencl_text(opencl().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME), how));
  };
  // The driver would take a scalar's bytes for a buffer's handle.
  const std::optional<std::string_view> wanted = kind_of_parameter(kernel, index);
  if (wanted && wanted != kind_of(argument)) {
    throw mismatch(fmt::format("must be {}, but is given {}", *wanted, kind_of(argument)));
  }
  cl_int status = CL_SUCCESS;
  if (const auto* scalar = std::get_if<Scalar>(&argument)) {
    status = opencl().clSetKernelArg(kernel, index, scalar->size(), scalar->data());
    if (status == CL_INVALID_ARG_SIZE)
      throw mismatch(fmt::format("cannot take a scalar of {} bytes", scalar->size()));
  } else if (const auto* local = std::get_if<LocalMemory>(&argument)) {
    status = opencl().clSetKernelArg(kernel, index, local->bytes, nullptr);
  } else {
    cl_mem memory = static_cast<const OpenClBuffer*>(std::get<const Buffer*>(argument))->memory();
    status = opencl().clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&memory));
  }
  if (status != CL_SUCCESS) throw mismatch("is refused: " + opencl_error_name(status));
}

bool can_round_correctly(cl_device_id device) {
  cl_device_fp_config config = 0;
  check_opencl(opencl().clGetDeviceInfo(device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof config, &config, nullptr),
               "describe the device");
  return (config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
}

class OpenClProgram final : public Program {
 public:
  OpenClProgram(const OpenClQueue& queue, const Source& source) : queue_(queue) {
    build(source);
    // A wrong name is refused now, and not at the first launch.
    for (const std::string& name : source.kernels) static_cast<void>(create_kernel(name));
  }

  [[nodiscard]] std::string log() const override {
    return opencl_text(opencl().clGetProgramBuildInfo, program_.get(), queue_.device, CL_PROGRAM_BUILD_LOG);
  }

  void set_variable(const std::string& name, std::span<const std::byte> /*bytes*/) override {
    throw Mismatch(fmt::format("OpenCL cannot set the variable {}: pass it as a buffer", name));
  }

  std::chrono::nanoseconds launch(const std::string& name, const Grid& grid,
                                  std::span<const Argument> arguments) override {
    const Launch launch{this, name, grid, {arguments.begin(), arguments.end()}};
    return record_opencl(queue_, {&launch, 1})->run(1);
  }

  [[nodiscard]] Owned<cl_kernel> create_kernel(const std::string& name) const {
    cl_int status = CL_SUCCESS;
    Owned<cl_kernel> kernel(opencl().clCreateKernel(program_.get(), name.c_str(), &status),
                            opencl().clReleaseKernel);
    if (status == CL_INVALID_KERNEL_NAME) {
      const std::string names =
          opencl_text(opencl().clGetProgramInfo, program_.get(), CL_PROGRAM_KERNEL_NAMES);
      throw Mismatch(
          fmt::format("the source has no kernel named {}; it has {}", name, names.empty() ? "none" : names));
    }
    check_opencl(status, "load the kernel " + name);
    return kernel;
  }

 private:
  void build(const Source& source) {
    const char* text = source.text.c_str();
    cl_int status = CL_SUCCESS;
    program_.reset(opencl().clCreateProgramWithSource(queue_.context, 1, &text, nullptr, &status));
    check_opencl(status, "read the source");
    std::vector<std::string> supported = source.flags;
    if (!can_round_correctly(queue_.device)) std::erase(supported, kCorrectlyRoundedDivideSqrt);
    const std::string flags = fmt::to_string(fmt::join(supported, " "));
    const std::string options = "-cl-kernel-arg-info " + flags;
    status = opencl().clBuildProgram(program_.get(), 1, &queue_.device, options.c_str(), nullptr, nullptr);
    if (status == CL_INVALID_BUILD_OPTIONS) {
      throw Mismatch(fmt::format("OpenCL refuses the flags {}\n{}", flags, log()));
    }
    if (status != CL_SUCCESS) fail("the kernel does not compile: {}\n{}", opencl_error_name(status), log());
  }

  OpenClQueue queue_;
  Owned<cl_program> program_{nullptr, opencl().clReleaseProgram};
};

}  // namespace

Owned<cl_kernel> kernel_for(const Launch& launch) {
  Owned<cl_kernel> kernel = static_cast<const OpenClProgram*>(launch.program)->create_kernel(launch.kernel);
  cl_uint count = 0;
  check_opencl(opencl().clGetKernelInfo(kernel.get(), CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr),
               "describe the kernel");
  check_argument_count(launch.kernel, count, launch.arguments.size());
  for (cl_uint i = 0; i < count; ++i) set_argument(kernel.get(), launch.kernel, i, launch.arguments[i]);
  return kernel;
}

std::unique_ptr<Program> compile_opencl(const OpenClQueue& queue, const Source& source) {
  return std::make_unique<OpenClProgram>(queue, source);
}

}  // namespace lw::driver
