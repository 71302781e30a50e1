#include "tools/autotune/problem/kernel_specification.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/base/files.h"
#include "tools/autotune/problem/kernel_data.h"
#include "tools/autotune/problem/kernel_sizes.h"

namespace loopwright::autotune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostSourceMebibytes = 16;
constexpr std::size_t kMostArgumentBytes = std::size_t{4} << 30U;
constexpr std::int64_t kMostSharedBytes = 1 << 24;
constexpr int kMostPlatforms = 8;
constexpr int kMostDevices = 64;

std::string read_source(const Field& name, const fs::path& folder) {
  const fs::path file = folder / name.text();
  std::string source = name.located([&] { return lw::read_file(file, kMostSourceMebibytes); });
  if (source.find('\0') != std::string::npos) name.fail("{} is not UTF-8 text", file.string());
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return source.starts_with(kByteOrderMark) ? source.substr(kByteOrderMark.size()) : source;
}

void find_device(const Field& name, DeviceKernel& kernel) {
  const std::string wanted = folded(name.text());
  std::vector<std::string> seen;
  const int platforms = kernel.language == Language::OpenCL ? kMostPlatforms : 1;
  for (kernel.platform = 0; kernel.platform < platforms; ++kernel.platform) {
    for (kernel.device = 0; kernel.device < kMostDevices; ++kernel.device) {
      try {
        seen.push_back(device_info(kernel.language, kernel.platform, kernel.device).name);
      } catch (const Error&) {
        break;  // past the platform's last device
      }
      if (folded(seen.back()).find(wanted) != std::string::npos) return;
    }
  }
  if (seen.empty()) seen.emplace_back("none");
  name.fail("no device has '{}' in its name; found: {}", name.text(), fmt::join(seen, ", "));
}

void read_device(const Field& device, DeviceKernel& kernel) {
  if (device["PlatformId"]) kernel.platform = static_cast<int>(device["PlatformId"].integer(0, kMostDevices));
  if (device["DeviceId"]) kernel.device = static_cast<int>(device["DeviceId"].integer(0, kMostDevices));
  if (device["Name"] && !device["PlatformId"] && !device["DeviceId"]) find_device(device["Name"], kernel);
}

void read_shared_memory(const Field& field, DeviceKernel& kernel) {
  const std::int64_t bytes = field ? field.integer(0, kMostSharedBytes) : 0;
  if (bytes == 0) return;
  if (kernel.language != Language::Cuda)
    field.fail("this is for CUDA; OpenCL takes an argument of MemoryType Local");
  kernel.arguments.push_back({KernelArgument::Kind::Local, std::vector<std::byte>(bytes)});
}

KernelArgument::Kind read_kind(const Field& argument) {
  const std::string_view memory = argument["MemoryType"].choice({"Scalar", "Vector", "Local", "Symbol"});
  if (memory == "Symbol") return KernelArgument::Kind::Symbol;
  return memory == "Scalar"   ? KernelArgument::Kind::Scalar
         : memory == "Vector" ? KernelArgument::Kind::Buffer
                              : KernelArgument::Kind::Local;
}

void read_arguments(const Field& section, const Space& space, const fs::path& folder, DeviceKernel& kernel) {
  const std::vector<Field> entries = section["Arguments"].items();
  // All that can be wrong with the sizes is found before any memory is filled.
  std::vector<Layout> layouts;
  std::size_t total = 0;
  for (const Field& entry : entries) {
    const KernelArgument::Kind kind = kernel.arguments.emplace_back(KernelArgument{read_kind(entry)}).kind;
    const ElementType type = read_element_type(entry["Type"]);
    const std::size_t size =
        kind == KernelArgument::Kind::Scalar || (kind == KernelArgument::Kind::Symbol && !entry["Size"])
            ? 1
            : read_fixed_size(entry["Size"], section, space);
    if (kind == KernelArgument::Kind::Scalar && !entry["FillType"] && !entry["FillValue"])
      entry.fail("a Scalar needs a FillValue");
    layouts.push_back({type, size * type.lanes, std::ssize(layouts)});
    total += size * type.lanes * type.bytes;
    if (total > kMostArgumentBytes) entry.fail("the arguments take more than the limit of 4 GiB");
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    KernelArgument& argument = kernel.arguments[i];
    argument.bytes = read_contents(entries[i], layouts[i], folder);
    if (argument.kind == KernelArgument::Kind::Symbol) argument.name = entries[i]["Name"].text();
    // Kernel Tuner's mark for an argument that is a constant symbol as well.
    if (entries[i]["MemType"] && entries[i]["MemType"].choice({"Constant", "Global"}) == "Constant") {
      kernel.arguments.push_back({KernelArgument::Kind::Symbol, argument.bytes, entries[i]["Name"].text()});
    }
  }

  for (const Field& reference : section["ReferenceArguments"].items()) {
    const std::string target = reference["TargetName"].text();
    const auto is_target = [&](const Field& entry) {
      return entry["Name"] && entry["Name"].text() == target;
    };
    const std::size_t i = std::ranges::find_if(entries, is_target) - entries.begin();
    if (i == entries.size() || kernel.arguments[i].kind != KernelArgument::Kind::Buffer) {
      reference["TargetName"].fail("no Vector among the Arguments is named '{:.60}'", target);
    }
    kernel.checks.push_back(read_check(reference, i, layouts[i], folder));
  }
}

}  // namespace

DeviceKernel read_kernel(const Field& section, const Space& space, const fs::path& folder) {
  DeviceKernel kernel{.warmups = 1, .runs = 5, .kernel_tuner_macros = true};
  kernel.language =
      section["Language"].choice({"OpenCL", "CUDA"}) == "CUDA" ? Language::Cuda : Language::OpenCL;
  kernel.name = section["KernelName"].text();
  kernel.source = read_source(section["KernelFile"], folder);
  for (const Field& option : section["CompilerOptions"].items()) kernel.flags.push_back(option.text());

  if (section["SimulationInput"])
    section["SimulationInput"].fail("this is not supported; replay a T4 file instead");
  read_launch_sizes(section, space, kernel);
  read_arguments(section, space, folder, kernel);
  read_shared_memory(section["SharedMemory"], kernel);
  read_device(section["Device"], kernel);
  return kernel;
}

}  // namespace loopwright::autotune
