// Tunes SAXPY on the first OpenCL device: autotune_saxpy [--evaluations N]
#include <loopwright/autotune/kernel.h>
#include <loopwright/autotune/tuner.h>
#include <loopwright/error.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <optional>
#include <span>

namespace {

using namespace loopwright::autotune;

constexpr std::int32_t length = 1 << 20;

constexpr const char* source = R"(
__kernel void saxpy(const int n, const float a, __global const float* x, __global float* y) {
  for (int step = 0; step < WPT; ++step) {
    const int i = step * (n / WPT) + get_global_id(0);
    y[i] += a * x[i];
  }
})";

template <typename T>
KernelArgument argument(KernelArgument::Kind kind, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {.kind = kind, .bytes = {bytes.begin(), bytes.end()}};
}

DeviceKernel saxpy() {
  // Small integers, so that the right result is exact.
  const float a = 3;
  std::vector<float> x;
  std::vector<float> y;
  std::vector<float> gold;
  for (int i = 0; i < length; ++i) {
    x.push_back(static_cast<float>(i % 1009));
    y.push_back(static_cast<float>(i % 13));
    gold.push_back(a * x.back() + y.back());
  }
  const auto difference = [gold](std::span<const std::byte> result) -> std::string {
    return std::ranges::equal(result, std::as_bytes(std::span(gold))) ? "" : "y is not a * x + y";
  };

  using enum KernelArgument::Kind;
  DeviceKernel kernel;
  kernel.source = source;
  kernel.name = "saxpy";
  kernel.arguments = {argument(Scalar, std::vector{length}), argument(Scalar, std::vector{a}),
                      argument(Buffer, x), argument(Buffer, y)};
  kernel.outer = [](const Configuration& c) {
    return DeviceKernel::Extent{length / c["WPT"].integer(), 1, 1};
  };
  kernel.inner = [](const Configuration& c) { return DeviceKernel::Extent{c["LS"].integer(), 1, 1}; };
  kernel.checks = {{.argument = 3, .difference = difference}};
  kernel.warmups = 1;
  kernel.runs = 5;
  return kernel;
}

/// The work per thread and the local size, which depends on it.
Space saxpy_space(const DeviceInfo& device) {
  const std::string n = std::to_string(length);
  return Space({{"WPT", Range::interval(1, length)}, {"LS", Range::interval(1, device.max_group_size)}},
               {n + " % WPT == 0", "(" + n + " // WPT) % LS == 0"});
}

std::optional<std::uint64_t> evaluations_wanted(const std::vector<std::string_view>& arguments) {
  if (arguments.empty()) return 25;
  if (arguments.size() != 2 || arguments[0] != "--evaluations") return {};
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(arguments[1].begin(), arguments[1].end(), count);
  if (error != std::errc() || end != arguments[1].end()) return {};
  return count;
}

void print(const char* label, const Evaluation& evaluation) {
  std::cout << label << ": " << evaluation.outcome.cost[0] / 1e6 << " ms with "
            << evaluation.configuration.text() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<std::uint64_t> evaluations = evaluations_wanted({argv + 1, argv + argc});
  if (!evaluations) {
    std::cerr << "usage: autotune_saxpy [--evaluations N]\n";
    return 2;
  }
  try {
    Tuner tuner(saxpy_space(device_info(Language::OpenCL, 0, 0)));
    const History& history = tuner.tune(kernel_cost(saxpy()), until::evaluations(*evaluations));

    for (const Evaluation& evaluation : history.evaluations) {
      if (evaluation.outcome.valid()) continue;
      std::cerr << evaluation.configuration.text() << ": " << evaluation.outcome.message << '\n';
    }
    std::cout << history.evaluations.size() << " of " << history.space.size().text()
              << " configurations measured, " << history.evaluations.size() - history.valid_evaluations
              << " failed\n";
    if (history.best() == nullptr) return 1;
    print("first", history.evaluations[history.improvements.front()]);
    print("best", *history.best());
  } catch (const loopwright::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
