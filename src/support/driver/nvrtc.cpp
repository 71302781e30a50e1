#include "support/driver/nvrtc.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/driver/nvrtc_files.h"

namespace lw::driver {
namespace {

bool names_architecture(const std::string& flag) {
  return flag.starts_with("-arch") || flag.starts_with("--gpu-architecture");
}

std::string fetch(NvrtcProgram program, int (*get_size)(NvrtcProgram, std::size_t*),
                  int (*get)(NvrtcProgram, char*)) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return "";
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == 0 ? bytes : "";
}

/// NVRTC compiles the names that it is asked for as a file of their own, after the source.
bool first_error_is_in_a_name(std::string_view log) {
  const std::size_t error = log.find("): error");
  if (error == std::string_view::npos) return false;
  return log.substr(log.rfind('\n', error) + 1).starts_with("__nv_name_map");
}

}  // namespace

Nvrtc::Nvrtc(int driver_release, std::optional<int> capability)
    : api_{load_nvrtc(driver_release, capability)}, header_folders_(cuda_header_folders(api_.library)) {}

std::string Nvrtc::architecture_flag(int capability) const {
  int best = 0;
  for (const int architecture : architectures_of(api_.library)) {
    if (architecture <= capability) best = std::max(best, architecture);
  }
  if (best == 0) {
    fail("{} cannot compile for a GPU of compute capability {}.{}: install an older CUDA toolkit",
         api_.library.path().string(), capability / 10, capability % 10);
  }
  // A GPU that is newer than the compiler gets PTX.
  return fmt::format("--gpu-architecture={}_{}", best == capability ? "sm" : "compute", best);
}

CudaBinary Nvrtc::compile(const Source& source, int capability) const {
  NvrtcProgram program = nullptr;
  check(api_.nvrtcCreateProgram(&program, source.text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<NvrtcProgram, int (*)(NvrtcProgram*)> owned(&program, api_.nvrtcDestroyProgram);

  std::map<std::string, std::string> expressions;
  for (const std::string& kernel : source.kernels) expressions[kernel] = kernel;
  for (const std::string& variable : source.variables) expressions[variable] = "&" + variable;
  for (const auto& [name, expression] : expressions)
    check(api_.nvrtcAddNameExpression(program, expression.c_str()));

  const std::vector<std::string> flags = flags_for(source, capability);
  std::vector<const char*> options(flags.size());
  std::ranges::transform(flags, options.begin(), [](const std::string& flag) { return flag.c_str(); });
  const int status = api_.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  CudaBinary binary{.log = fetch(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)};
  std::erase(binary.log, '\0');
  if (status == kNvrtcInvalidOption) {
    throw Mismatch(fmt::format("NVRTC refuses the flags {}\n{}", fmt::join(source.flags, " "), binary.log));
  }
  if (status != 0 && first_error_is_in_a_name(binary.log)) {
    throw Mismatch(fmt::format("the source has no kernel named {}{}{}\n{}", fmt::join(source.kernels, " or "),
                               source.variables.empty() ? "" : ", or no variable named ",
                               fmt::join(source.variables, " or "), binary.log));
  }
  if (status != 0) fail("the kernel does not compile: {}\n{}", api_.nvrtcGetErrorString(status), binary.log);

  for (const auto& [name, expression] : expressions) {
    const char* symbol = nullptr;
    check(api_.nvrtcGetLoweredName(program, expression.c_str(), &symbol));
    binary.symbols[name] = symbol;
  }
  binary.image = fetch(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  // A virtual architecture has no cubin.
  if (binary.image.empty()) binary.image = fetch(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
  return binary;
}

std::vector<std::string> Nvrtc::flags_for(const Source& source, int capability) const {
  std::vector<std::string> flags = source.flags;
  if (std::ranges::none_of(flags, names_architecture)) flags.push_back(architecture_flag(capability));
  for (const std::filesystem::path& folder : header_folders_)
    flags.push_back("--include-path=" + folder.string());
  return flags;
}

void Nvrtc::check(int status) const {
  if (status != 0) fail("NVRTC failed: {}", api_.nvrtcGetErrorString(status));
}

}  // namespace lw::driver
