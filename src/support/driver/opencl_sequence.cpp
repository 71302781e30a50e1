#include <fmt/format.h>

#include <algorithm>

#include "support/driver/opencl_program.h"

namespace lw::driver {
namespace {

std::array<std::size_t, 3> sizes_of(const Extent& extent) {
  std::array<std::size_t, 3> sizes{};
  std::ranges::copy(extent, sizes.begin());
  return sizes;
}

std::chrono::nanoseconds time_of(cl_event event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check_opencl(opencl().clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr),
               "time the kernel");
  return std::chrono::nanoseconds(time);
}

std::chrono::nanoseconds time_across(const Owned<cl_event>& first, const Owned<cl_event>& last) {
  return time_of(last.get(), CL_PROFILING_COMMAND_END) - time_of(first.get(), CL_PROFILING_COMMAND_START);
}

class OpenClSequence final : public Sequence {
 public:
  OpenClSequence(const OpenClQueue& queue, std::span<const Launch> launches) : queue_(queue) {
    for (const Launch& launch : launches) steps_.push_back({kernel_for(launch), launch.kernel, launch.grid});
  }

  std::chrono::nanoseconds run(int times) override {
    const std::vector<Owned<cl_event>> events = run_all(times);
    return events.empty() ? std::chrono::nanoseconds(0) : time_across(events.front(), events.back());
  }

  std::vector<std::chrono::nanoseconds> time_each() override {
    std::vector<std::chrono::nanoseconds> times;
    for (const Owned<cl_event>& event : run_all(1)) times.push_back(time_across(event, event));
    return times;
  }

 private:
  struct Step {
    Owned<cl_kernel> kernel;
    std::string name;
    Grid grid;
  };

  [[nodiscard]] Owned<cl_event> enqueue(const Step& step) const {
    const std::array global = sizes_of(step.grid.items);
    const std::array local = sizes_of(step.grid.group.value_or(Extent{}));
    cl_event event = nullptr;
    const cl_int status =
        opencl().clEnqueueNDRangeKernel(queue_.commands, step.kernel.get(), 3, nullptr, global.data(),
                                        step.grid.group ? local.data() : nullptr, 0, nullptr, &event);
    if (status != CL_SUCCESS) {
      check_opencl(
          status,
          fmt::format("launch {} with global size {} and local size {}", step.name, fmt::join(global, " x "),
                      step.grid.group ? fmt::to_string(fmt::join(local, " x ")) : "of its own choice"));
    }
    return {event, opencl().clReleaseEvent};
  }

  [[nodiscard]] std::vector<Owned<cl_event>> run_all(int times) const {
    std::vector<Owned<cl_event>> events;
    for (int i = 0; i < times; ++i) {
      for (const Step& step : steps_) events.push_back(enqueue(step));
    }
    // The last first, so that the host sleeps only once.
    for (std::size_t i = events.size(); i-- > 0;) {
      cl_event event = events[i].get();
      if (const cl_int status = opencl().clWaitForEvents(1, &event); status != CL_SUCCESS) {
        throw Fault(fmt::format("the kernel {} failed: {}", steps_[i % steps_.size()].name,
                                opencl_error_name(status)));
      }
    }
    return events;
  }

  OpenClQueue queue_;
  std::vector<Step> steps_;
};

}  // namespace

std::unique_ptr<Sequence> record_opencl(const OpenClQueue& queue, std::span<const Launch> launches) {
  return std::make_unique<OpenClSequence>(queue, launches);
}

}  // namespace lw::driver
