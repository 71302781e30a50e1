#include <nanobind/stl/chrono.h>
#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "loopwright/autotune/kernel.h"

namespace lw::python {
namespace {

using namespace loopwright::autotune;

/// Python's cost functions take any dictionary, which need not come from a space.
Configuration to_configuration(const nb::dict& values) {
  std::vector<Parameter> parameters;
  for (const auto [name, value] : values) {
    parameters.push_back({nb::cast<std::string>(name), Range::set({to_value(value)})});
  }
  return Space(std::move(parameters)).configuration(Point(values.size(), 0));
}

void check_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

class LoadedProgram {
 public:
  LoadedProgram(const std::string& compile_command, const std::string& run_command,
                const std::filesystem::path& cost_file, std::optional<Seconds> timeout) {
    Program program{.compile_command = compile_command,
                    .run_command = run_command,
                    .cost_file = cost_file,
                    .check_interrupt = check_signals};
    if (timeout) program.timeout = *timeout;
    cost_ = program_cost(std::move(program));
  }

  [[nodiscard]] Outcome measure(const nb::dict& values) const {
    const Configuration configuration = to_configuration(values);
    const nb::gil_scoped_release released;
    return cost_(configuration);
  }

 private:
  CostFunction cost_;
};

/// A kernel whose launch sizes and checks come with each call.
class LoadedKernel {
 public:
  using Extent = DeviceKernel::Extent;

  LoadedKernel(DeviceKernel kernel, const std::vector<std::size_t>& checked_arguments) {
    kernel.check_interrupt = check_signals;
    kernel.outer = [this](const Configuration&) { return outer_; };
    kernel.inner = [this](const Configuration&) { return inner_; };
    for (const std::size_t argument : checked_arguments) {
      kernel.checks.push_back({argument, [this, argument](std::span<const std::byte> contents) {
                                 const nb::gil_scoped_acquire held;
                                 const nb::bytes copy(contents.data(), contents.size());
                                 return nb::cast<std::string>(difference_(argument, copy));
                               }});
    }
    cost_ = kernel_cost(std::move(kernel));
  }
  LoadedKernel(const LoadedKernel&) = delete;

  Outcome measure(const nb::dict& values, const Extent& outer, const Extent& inner, nb::handle difference) {
    outer_ = outer;
    inner_ = inner;
    difference_ = difference;
    const Configuration configuration = to_configuration(values);
    const nb::gil_scoped_release released;
    return cost_(configuration);
  }

 private:
  Extent outer_{};
  Extent inner_{};
  nb::handle difference_;
  CostFunction cost_;
};

void add_argument(DeviceKernel& kernel, const nb::bytes& contents, bool scalar) {
  const auto* first = static_cast<const std::byte*>(contents.data());
  kernel.arguments.push_back({scalar ? KernelArgument::Kind::Scalar : KernelArgument::Kind::Buffer,
                              {first, first + contents.size()},
                              {}});
}

void bind_kernels(nb::module_& module) {
  nb::enum_<Language>(module, "Language").value("OPENCL", Language::OpenCL).value("CUDA", Language::Cuda);
  nb::class_<DeviceKernel>(module, "DeviceKernel")
      .def(nb::init<>())
      .def_rw("language", &DeviceKernel::language)
      .def_rw("source", &DeviceKernel::source)
      .def_rw("name", &DeviceKernel::name)
      .def_rw("flags", &DeviceKernel::flags)
      .def_rw("platform", &DeviceKernel::platform)
      .def_rw("device", &DeviceKernel::device)
      .def_rw("warmups", &DeviceKernel::warmups)
      .def_rw("runs", &DeviceKernel::runs)
      .def_rw("timeout", &DeviceKernel::timeout)
      .def("add_argument", add_argument);
  nb::class_<LoadedKernel>(module, "LoadedKernel")
      .def(nb::init<DeviceKernel, std::vector<std::size_t>>(), WithoutGil())
      .def("measure", &LoadedKernel::measure);
  nb::class_<DeviceInfo>(module, "Device")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("local_mem_size", &DeviceInfo::local_memory_bytes)
      .def_ro("max_work_group_size", &DeviceInfo::max_group_size)
      .def_ro("max_work_item_sizes", &DeviceInfo::max_group_extent);
  module.def("device_info", device_info, WithoutGil());
}

}  // namespace

void bind_costs(nb::module_& module) {
  nb::enum_<Failure>(module, "Failure")
      .value("COMPILE", Failure::Compile)
      .value("RUN", Failure::Run)
      .value("TIMEOUT", Failure::Timeout)
      .value("WRONG_RESULT", Failure::WrongResult);
  nb::class_<Outcome>(module, "Outcome")
      .def(nb::init<Cost>())
      .def(nb::init<Failure, std::string>())
      .def_ro("cost", &Outcome::cost)
      .def_prop_ro("failure", [](const Outcome& outcome) { return outcome.failure; })
      // It may quote a program's output, which need not be UTF-8.
      .def_prop_ro("message", [](const Outcome& outcome) {
        const nb::bytes message(outcome.message.data(), outcome.message.size());
        return message.attr("decode")("utf-8", "backslashreplace");
      });
  nb::class_<LoadedProgram>(module, "LoadedProgram")
      .def(nb::init<std::string, std::string, std::filesystem::path, std::optional<Seconds>>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none())
      .def("measure", &LoadedProgram::measure);
  bind_kernels(module);
}

}  // namespace lw::python
