#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lower/build_nest.h"
#include "lower/passes.h"

namespace lw {
namespace {

/// The tensors that a nest reads and does not compute itself.
std::set<Symbol> inputs_of(const TreeNode& nest) {
  std::set<Symbol> inputs;
  const Loop* loop = nest.loop();
  if (loop == nullptr) {
    const auto& block = std::get<Block>(nest);
    for (const Expr& load : block.loads()) inputs.insert(load.name());
    for (const Symbol output : block.stage.outputs) inputs.erase(output);
    return inputs;
  }
  for (const TreeNode& inner : loop->body) inputs.merge(inputs_of(inner));
  for (const Symbol tensor : loop->stored) inputs.erase(tensor);
  return inputs;
}

}  // namespace

Program build_program(const Computation& computation, const LoopTree& tree) {
  const Addressing addressing(tree);
  Program program;
  std::vector<Buffer> locals;
  std::set<Symbol> known_at_load;
  std::set<Symbol> read_by_run;
  for (const Tensor& tensor : tree.tensors) {
    if (tensor.role == Role::Constant) known_at_load.insert(tensor.name);
  }
  for (const TreeNode& nest : tree.root.body) {
    const std::vector<Symbol>& outputs = owner_of(tree, nest).block->stage.outputs;
    std::set<Symbol> inputs = inputs_of(nest);
    const bool at_load =
        std::ranges::includes(known_at_load, inputs) &&
        std::ranges::all_of(outputs, [&](Symbol name) { return tree.storage.contains(name); });
    append(at_load ? program.prepare : program.run, build_nest(tree, nest, addressing, locals));
    if (at_load) {
      known_at_load.insert(outputs.begin(), outputs.end());
    } else {
      read_by_run.merge(inputs);
    }
  }

  const auto buffer_for = [&](Symbol name, Buffer::Place place) {
    return Buffer{name, tree.tensor(name).type, addressing.elements(name), place};
  };
  for (const Tensor& argument : computation.arguments()) {
    program.buffers.push_back(buffer_for(argument.name, Buffer::Place::Argument));
  }
  std::vector<Symbol> prepared;
  for (const auto& [name, storage] : tree.storage) {
    const bool at_load = known_at_load.contains(name);
    if (at_load && read_by_run.contains(name)) {
      prepared.push_back(name);
      program.buffers.push_back(buffer_for(name, Buffer::Place::Prepared));
      program.signature.prepared_bytes.push_back(program.buffers.back().bytes());
      continue;
    }
    locals.push_back(buffer_for(name, Buffer::Place::Stack));
    Body& body = at_load ? program.prepare : program.run;
    if (std::ranges::count(tree.root.stored, name) > 0) body = just(Allocate{name, false, std::move(body)});
  }
  program.buffers.insert(program.buffers.end(), locals.begin(), locals.end());

  // Loads print without their types, so the key starts with those.
  std::string& key = program.signature.prepared_key;
  for (const Buffer& buffer : program.buffers) {
    if (known_at_load.contains(buffer.name))
      key += fmt::format("{}: {}\n", buffer.name, name_of(buffer.type));
  }
  key += fmt::format("keep {}\n{}", fmt::join(prepared, ", "), to_text(program.prepare));
  return program;
}

}  // namespace lw
