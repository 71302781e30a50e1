#include "compiler/target/gpu_target.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/runtime/thread_pool.h"

namespace lw::inline target {
namespace {

/// The numbers after a name's colons; nothing if one is not a number.
std::optional<std::vector<int>> numbers_in(std::string_view name) {
  std::vector<int> numbers;
  const char* const end = std::to_address(name.end());
  for (const char* at = std::to_address(std::ranges::find(name, ':')); at != end;) {
    const auto [next, error] = std::from_chars(at + 1, end, numbers.emplace_back());
    if (*at != ':' || error != std::errc() || numbers.back() < 0) return std::nullopt;
    at = next;
  }
  return numbers;
}

std::string_view api_of(std::string_view name) { return name.substr(0, name.find(':')); }

}  // namespace

bool names_gpu(std::string_view name) { return api_of(name) == "cuda" || api_of(name) == "opencl"; }

Target find_gpu(std::string_view name) {
  Target target{.isa = std::string(api_of(name))};
  Gpu& gpu = target.gpu.emplace();
  const std::optional<std::vector<int>> numbers = numbers_in(name);
  if (!numbers || (!numbers->empty() && numbers->size() != (target.isa == "cuda" ? 1 : 2)))
    fail("there is no target '{}': write cuda, cuda:DEVICE, opencl or opencl:PLATFORM:DEVICE, with numbers",
         name);
  if (numbers->size() == 2) gpu.platform = numbers->front();
  if (!numbers->empty()) gpu.device = numbers->back();

  const driver::DeviceInfo info = driver::describe(device_id(target));
  target.processor = info.name;
  std::ranges::replace_if(
      target.processor, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  if (info.cache_bytes > 0) target.l3_bytes = info.cache_bytes;
  gpu.multiprocessors = info.compute_units;
  // A CPU that poses as a GPU allows far more, with which its schedules would be like no GPU's.
  gpu.max_threads = std::min({gpu.max_threads, info.max_group_size, info.max_group_extent[0]});
  gpu.max_shared_bytes = std::min(gpu.max_shared_bytes, info.max_local_memory_bytes);
  return target;
}

int compiling_threads(const Target& target) { return target.gpu ? lw_available_cores() : target.threads; }

driver::DeviceId device_id(const Target& target) {
  return {target.isa == "cuda" ? driver::Api::Cuda : driver::Api::OpenCL, target.gpu->platform,
          target.gpu->device};
}

}  // namespace lw::inline target
