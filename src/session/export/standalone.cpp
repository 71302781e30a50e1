#include "session/export/standalone.h"

#include <map>
#include <set>

#include "base/error.h"
#include "codegen/cpu/machine_code.h"
#include "ir/traverse.h"
#include "session/compiler.h"

namespace lw {
namespace {

using Space = Operand::Space;

// Code reaches its data by 32-bit offsets.
constexpr size_t kMostWeightBytes = size_t{2000} << 20;

enum FixedRegion : std::uint8_t { kWeights, kScratch, kFirstInput };

std::set<Symbol> buffers_read_by(const Body& body) {
  std::set<Symbol> names;
  Body copy = body;
  map_exprs(copy, [&](const Expr& expr) {
    for (const Expr& load : loads_in(expr)) names.insert(load.name());
    return expr;
  });
  return names;
}

/// Packs the weights as the target's kernels want them, with code for this machine.
std::vector<Program> lower_and_prepare(Executable& executable, Choices choices, const Target& target) {
  const std::vector<WeightedTask>& tasks = executable.plan().tasks;
  const Target host = find_target("host", target.threads);
  std::vector<Program> programs(tasks.size());
  std::vector<std::optional<Kernel>> packers(tasks.size());
  executable.choices.resize(tasks.size());
  executable.pool->for_each(tasks.size(), [&](size_t task) {
    auto [choice, program] = lower_task(executable.source, task, std::move(choices[task]), target);
    executable.choices[task] = std::move(choice);
    packers[task] = Kernel({program.buffers, program.signature, program.prepare, {}}, host);
    programs[task] = std::move(program);
  });
  for (std::optional<Kernel>& packer : packers) {
    if (!packer) internal_error("a task was left uncompiled");
    executable.kernels.push_back(std::move(*packer));
  }
  PreparedCache().prepare(executable, {});
  executable.memory = map_memory(executable);
  return programs;
}

class WeightBlock {
 public:
  /// Returns where the bytes lie in the block.
  size_t add(const char* start, size_t bytes) {
    const auto [entry, is_new] = offsets_.try_emplace({start, bytes}, contents.size());
    if (!is_new) return entry->second;
    if (contents.size() + bytes > kMostWeightBytes)
      fail("the packed weights are larger than a library's limit of {} MB", kMostWeightBytes >> 20);
    contents.append(start, bytes).resize(padded(contents.size()));
    return entry->second;
  }

  std::string contents;

 private:
  std::map<std::pair<const char*, size_t>, size_t> offsets_;
};

}  // namespace

Standalone make_standalone(ModelPlan plan, size_t input_count, const RecordStore& store, const Target& target,
                           const std::string& prefix) {
  Choices choices = choose_or_borrow_schedules(plan, store, target);
  Executable executable{.source = std::move(plan),
                        .pool = std::make_shared<const ThreadPool>(target.threads)};
  std::vector<Program> programs = lower_and_prepare(executable, std::move(choices), target);
  const MemoryMap& memory = executable.memory;
  // A library keeps nothing from run to run, so it packs in each what arrives with the inputs.
  for (const size_t call : memory.prepared_from_inputs) {
    Program& program = programs[memory.calls[call].kernel];
    append(program.prepare, std::move(program.run));
    program.run = std::exchange(program.prepare, {});
  }

  std::vector<std::set<Symbol>> read;
  read.reserve(programs.size());
  for (const Program& program : programs) read.push_back(buffers_read_by(program.run));
  const size_t first_output = kFirstInput + input_count;
  WeightBlock weights;
  std::vector<CallSite> calls = memory.calls;
  for (CallSite& call : calls) {
    for (size_t i = 0; i < call.buffers.size(); ++i) {
      auto& [number, offset] = call.buffers[i];
      const Region& region = memory.regions[number];
      const Buffer& buffer = programs[call.kernel].buffers[i];
      switch (region.space) {
        case Space::Arena: number = kScratch; break;
        case Space::Input: number = kFirstInput + region.index; break;
        case Space::Output: number = first_output + region.index; break;
        case Space::Constant:
          number = kWeights;
          offset = read[call.kernel].contains(buffer.name)
                       ? weights.add(static_cast<const char*>(region.constant) + offset, buffer.bytes())
                       : 0;
          break;
      }
    }
  }
  return {network_object(programs, calls, prefix, target), std::move(weights.contents),
          executable.source.outputs, memory.workspace_offset, memory.scratch_bytes};
}

}  // namespace lw
