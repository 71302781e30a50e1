#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/lower/build_launch.h"
#include "compiler/lower/build_nest.h"
#include "compiler/lower/passes.h"

namespace lw::lower {

Program build_program(const Computation& computation, const LoopTree& tree, const Target& target) {
  const Addressing addressing(tree);
  Program program;
  std::vector<Buffer> locals;
  for (const TreeNode& nest : tree.root.body) {
    const bool at_load = is_known_at_load(tree, owner_of(tree, nest).block->stage.name());
    append(at_load ? program.prepare : program.run, target.gpu ? build_launch(tree, nest, addressing, locals)
                                                               : build_nest(tree, nest, addressing, locals));
  }
  std::set<Symbol> read_by_run;
  for (const auto& [block, path] : tree.blocks()) {
    if (is_known_at_load(tree, path.empty() ? block->stage.name() : path[0]->owner)) continue;
    for (const Expr& load : block->loads()) read_by_run.insert(load.name());
  }

  const auto buffer_for = [&](Symbol name, Buffer::Place place) {
    return Buffer{name,
                  tree.tensor(name).type,
                  addressing.elements(name),
                  place,
                  0,
                  tree.tensor(name).unpadded.has_value()};
  };
  for (const Tensor& argument : computation.arguments()) {
    program.buffers.push_back(buffer_for(argument.name, Buffer::Place::Argument));
  }
  std::vector<Symbol> prepared;
  for (const auto& [name, storage] : tree.storage) {
    const bool at_root = std::ranges::count(tree.root.stored, name) > 0;
    const bool at_load = at_root && is_known_at_load(tree, name);
    if (at_load && read_by_run.contains(name)) {
      prepared.push_back(name);
      program.buffers.push_back(buffer_for(name, Buffer::Place::Prepared));
      program.signature.prepared_bytes.push_back(program.buffers.back().bytes());
      continue;
    }
    if (target.gpu && at_root) {
      locals.push_back(buffer_for(name, Buffer::Place::Workspace));
      continue;
    }
    const bool is_cooperative = tree.find_block(name).block->is_cooperative;
    locals.push_back(buffer_for(name, is_cooperative ? Buffer::Place::Block : Buffer::Place::Stack));
    Body& body = at_load ? program.prepare : program.run;
    if (at_root) body = just(Allocate{name, false, std::move(body)});
  }

  // Loads print without their types, so the key starts with those.
  std::string& key = program.signature.prepared_key;
  for (const Buffer& buffer : program.buffers) {
    if (is_known_at_load(tree, buffer.name))
      key += fmt::format("{}: {}\n", buffer.name, name_of(buffer.type));
  }
  key += fmt::format("keep {}\n{}", fmt::join(prepared, ", "), to_text(program.prepare));
  program.buffers.insert(program.buffers.end(), locals.begin(), locals.end());
  return program;
}

}  // namespace lw::lower
