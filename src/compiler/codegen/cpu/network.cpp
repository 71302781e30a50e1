#include "compiler/codegen/cpu/network.h"

#include <algorithm>

#include "compiler/codegen/cpu/interruption.h"
#include "compiler/codegen/cpu/linked_code.h"
#include "compiler/codegen/cpu/machine_code.h"

namespace lw::codegen {

struct Network::Code {
  std::vector<Kernel> kernels;
  LinkedCode linked;
  NetworkEntryPoint* run;
};

Network::Network(std::span<const CallSite> calls, std::span<const Kernel> kernels, const Target& target) {
  std::map<std::string, EntryPoint*> imports;
  for (size_t i = 0; i < kernels.size(); ++i) imports.emplace(kernel_symbol(i), kernels[i].entry_point());
  LinkedCode linked(machine_code(calls, target, CodeFormat::Object), imports);
  auto* entry = linked.function<NetworkEntryPoint>(kNetworkSymbol);
  code_ = std::make_shared<Code>(Code{{kernels.begin(), kernels.end()}, std::move(linked), entry});
}

std::optional<Network::Failure> Network::run(std::span<void* const> regions, void* workspace, lw_pool* pool,
                                             std::span<const int64_t> open_sizes) const {
  RunState state;
  std::ranges::copy(open_sizes, state.open_sizes.begin());
  const InterruptibleRun interruptible(state);
  const int64_t succeeded = code_->run(regions.data(), workspace, pool, &state);
  stop_if_interrupted();
  if (state.fault.extent == 0) return std::nullopt;
  return Failure{static_cast<size_t>(succeeded), state.fault};
}

}  // namespace lw::codegen
