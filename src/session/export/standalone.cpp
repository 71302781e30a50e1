#include "session/export/standalone.h"

#include <map>
#include <set>

#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/ir/traverse.h"
#include "session/engine/compiler.h"
#include "session/engine/preparation.h"
#include "support/base/error.h"

namespace lw::exporter {
namespace {

using Space = graph::Operand::Space;

// Code reaches its data by 32-bit offsets.
constexpr size_t kMostWeightBytes = size_t{2000} << 20;

enum FixedRegion : std::uint8_t { kWeights, kScratch, kFirstInput };

void check_weight_bytes(size_t bytes) {
  if (bytes > kMostWeightBytes)
    fail("the packed weights would take {} MB, more than a library's limit of {} MB", (bytes >> 20) + 1,
         kMostWeightBytes >> 20);
}

std::set<Symbol> buffers_read_by(const lower::Body& body) {
  std::set<Symbol> names;
  lower::Body copy = body;
  lower::map_exprs(copy, [&](const Expr& expr) {
    for (const Expr& load : loads_in(expr)) names.insert(load.name());
    return expr;
  });
  return names;
}

std::vector<lower::Program> lower_tasks(engine::Executable& executable, engine::Choices choices,
                                        const Target& target) {
  const std::vector<graph::WeightedTask>& tasks = executable.plan().tasks;
  std::vector<lower::Program> programs(tasks.size());
  executable.choices.resize(tasks.size());
  executable.pool->for_each(tasks.size(), [&](size_t task) {
    auto [choice, program] = engine::lower_task(executable.source, task, std::move(choices[task]), target);
    executable.choices[task] = std::move(choice);
    programs[task] = std::move(program);
  });
  return programs;
}

/// The bytes that the library's weights will take: each constant and packed buffer that a run reads, once.
size_t packed_weight_bytes(const engine::Executable& executable,
                           const std::vector<lower::Program>& programs) {
  const graph::Plan& plan = executable.plan();
  std::vector<std::set<Symbol>> running;
  std::vector<std::set<Symbol>> preparing;
  for (const lower::Program& program : programs) {
    running.push_back(buffers_read_by(program.run));
    preparing.push_back(buffers_read_by(program.prepare));
  }
  std::set<std::pair<const void*, size_t>> constants;
  std::set<std::pair<std::string, size_t>> packed;
  size_t total = 0;
  for (const graph::Call& call : plan.calls) {
    const lower::Program& program = programs[call.task];
    const bool packs_in_each_run = engine::prepares_from_inputs(executable, call, program.signature);
    for (size_t i = 0; i < call.operands.size(); ++i) {
      const lower::Buffer& buffer = program.buffers[i];
      const bool is_read = running[call.task].contains(buffer.name) ||
                           (packs_in_each_run && preparing[call.task].contains(buffer.name));
      const void* address = engine::constant_address(plan, call.operands[i]);
      if (is_read && address != nullptr && constants.emplace(address, buffer.bytes()).second)
        total += engine::padded(buffer.bytes());
    }
    for (size_t i = 0; !packs_in_each_run && i < program.signature.prepared_bytes.size(); ++i) {
      const lower::Buffer& buffer = program.buffers[call.operands.size() + i];
      if (running[call.task].contains(buffer.name) &&
          packed.emplace(engine::prepared_identity(plan, call, program.signature), i).second)
        total += engine::padded(buffer.bytes());
    }
  }
  return total;
}

/// Packs the weights as the target's kernels want them, with code for this machine.
void pack_weights(engine::Executable& executable, const std::vector<lower::Program>& programs,
                  const Target& target) {
  const Target host = find_target("host", target.threads);
  std::vector<std::optional<codegen::Kernel>> packers(programs.size());
  executable.pool->for_each(programs.size(), [&](size_t task) {
    const lower::Program& program = programs[task];
    packers[task] = codegen::Kernel({program.buffers, program.signature, program.prepare, {}}, host);
  });
  for (std::optional<codegen::Kernel>& packer : packers) {
    if (!packer) internal_error("a task was left uncompiled");
    executable.kernels.push_back(std::move(*packer));
  }
  engine::Preparation(executable).run(*executable.pool);
  executable.memory = engine::map_memory(executable);
}

std::set<std::string_view> features_in(const std::vector<lower::Program>& programs) {
  std::set<std::string_view> features;
  for (const lower::Program& program : programs) {
    lower::visit(program.run, [&](const lower::Stmt& stmt) {
      if (const auto* multiply = stmt.as<lower::Multiply>()) features.insert(multiply->instruction->feature);
    });
  }
  features.erase("");
  return features;
}

/// Holds equal weights once, since each plan packs its own.
class WeightBlock {
 public:
  /// Returns where the bytes lie in the block.
  size_t add(std::string_view bytes) {
    size_t& offset = offsets_[{std::hash<std::string_view>()(bytes), bytes.size()}];
    if (!std::string_view(contents).substr(offset).starts_with(bytes)) {
      check_weight_bytes(contents.size() + bytes.size());
      offset = contents.size();
      contents.append(bytes).resize(engine::padded(contents.size()));
    }
    return offset;
  }

  std::string contents;

 private:
  /// By the hash and the size.
  std::map<std::pair<size_t, size_t>, size_t> offsets_;
};

void add_network(Standalone& all, WeightBlock& weights, model::ModelPlan plan, size_t input_count,
                 const records::RecordStore& store, const Target& target, const std::string& prefix) {
  engine::Choices choices = engine::choose_or_borrow_schedules(plan, store, target);
  engine::Executable executable{.source = std::move(plan),
                                .pool = std::make_shared<const engine::ThreadPool>(target.threads)};
  std::vector<lower::Program> programs = lower_tasks(executable, std::move(choices), target);
  // Checked first, since packing so much takes long and may exhaust the memory.
  const size_t weight_bytes = packed_weight_bytes(executable, programs);
  check_weight_bytes(weight_bytes);
  pack_weights(executable, programs, target);
  const engine::MemoryMap& memory = executable.memory;
  // A library keeps nothing from run to run, so it packs in each what arrives with the inputs.
  for (const size_t call : memory.prepared_from_inputs) {
    lower::Program& program = programs[memory.calls[call].kernel];
    lower::append(program.prepare, std::move(program.run));
    program.run = std::exchange(program.prepare, {});
  }

  std::vector<std::set<Symbol>> read;
  read.reserve(programs.size());
  for (const lower::Program& program : programs) read.push_back(buffers_read_by(program.run));
  const size_t first_output = kFirstInput + input_count;
  weights.contents.reserve(weight_bytes);
  std::vector<codegen::CallSite> calls = memory.calls;
  for (codegen::CallSite& call : calls) {
    for (size_t i = 0; i < call.buffers.size(); ++i) {
      auto& [number, offset, step] = call.buffers[i];
      const engine::Region& region = memory.regions[number];
      const lower::Buffer& buffer = programs[call.kernel].buffers[i];
      switch (region.space) {
        case Space::Arena: number = kScratch; break;
        case Space::Input: number = kFirstInput + region.index; break;
        case Space::Output: number = first_output + region.index; break;
        case Space::Constant:
          number = kWeights;
          offset = read[call.kernel].contains(buffer.name)
                       ? weights.add({static_cast<const char*>(region.constant) + offset,
                                      static_cast<size_t>(buffer.bytes())})
                       : 0;
          break;
      }
    }
  }
  all.networks.push_back({codegen::network_object(programs, calls, prefix, all.networks.size(), target),
                          memory.workspace_offset});
  all.scratch_bytes = std::max(all.scratch_bytes, memory.scratch_bytes);
  all.features.merge(features_in(programs));
}

}  // namespace

Standalone make_standalone(std::vector<model::DeclaredPlan> plans, const records::RecordStore& store,
                           const Target& target, const std::string& prefix) {
  Standalone all;
  WeightBlock weights;
  for (auto& [example, plan] : plans)
    add_network(all, weights, std::move(plan), example.ranks.size(), store, target, prefix);
  all.weights = std::move(weights.contents);
  return all;
}

}  // namespace lw::exporter
