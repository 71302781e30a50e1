#include "compiler/lower/program.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "support/base/error.h"

namespace lw::lower {
namespace {

class LoopPrinter {
 public:
  /// Without a program, allocations are listed without their sizes.
  explicit LoopPrinter(const Program* program) : program_(program) {}

  std::string text;

  void print(const Body& body, int depth) {
    for (const Stmt& stmt : body) std::visit([&](const auto& kind) { print_one(kind, depth); }, stmt);
  }

 private:
  void line(int depth, std::string_view content) { text += fmt::format("{:{}}{}\n", "", 2 * depth, content); }

  void print_one(const For& loop, int depth) {
    line(depth, fmt::format("{} {} in {} .. {}:", keyword_of(loop.kind), loop.var, to_text(loop.begin),
                            to_text(loop.end)));
    print(loop.body, depth + 1);
  }

  void print_one(const If& branch, int depth) {
    line(depth, fmt::format("if {}:", to_text(branch.condition)));
    print(branch.then, depth + 1);
    if (!branch.otherwise.empty()) line(depth, "else:");
    print(branch.otherwise, depth + 1);
  }

  void print_one(const Allocate& allocation, int depth) {
    std::string size;
    const char* word = allocation.is_register_tile ? "registers" : "local";
    if (program_ != nullptr) {
      const Buffer& buffer = program_->buffer(allocation.buffer);
      size = fmt::format(": {}[{}]", name_of(buffer.type), buffer.elements);
      if (buffer.place == Buffer::Place::Block) word = "shared";
    }
    line(depth, fmt::format("{} {}{}", word, allocation.buffer, size));
    print(allocation.body, depth);
  }

  void print_one(const Store& store, int depth) {
    std::vector<std::string> places;
    std::vector<std::string> values;
    for (const auto& [buffer, offset, value] : store.items) {
      places.push_back(fmt::format("{}[{}]", buffer, to_text(offset)));
      values.push_back(to_text(value));
    }
    const std::string lanes = store.lanes > 1 ? fmt::format("<{}> ", store.lanes) : "";
    line(depth, fmt::format("{}{} = {}", lanes, fmt::join(places, ", "), fmt::join(values, ", ")));
  }

  void print_one(const Multiply& multiply, int depth) {
    line(depth, fmt::format("{} over {} columns and {} steps:", multiply.instruction->name, multiply.columns,
                            multiply.depth));
    for (const Expr& panel : multiply.panels) line(depth + 1, "columns " + to_text(panel));
    for (size_t row = 0; row < multiply.rows.size(); ++row) {
      line(depth + 1, fmt::format("{}[{}] += {} * columns", multiply.sums, to_text(multiply.offsets[row]),
                                  to_text(multiply.rows[row])));
    }
  }

  void print_one(const Prefetch& prefetch, int depth) {
    line(depth, fmt::format("prefetch {}[{}]", prefetch.buffer, to_text(prefetch.offset)));
  }

  void print_one(const Launch& launch, int depth) {
    line(depth, fmt::format("launch {} blocks of {} threads:", launch.blocks, launch.threads));
    print(launch.body, depth + 1);
  }

  void print_one(const Barrier& /*barrier*/, int depth) { line(depth, "barrier"); }

  const Program* program_;
};

}  // namespace

const Buffer& Program::buffer(Symbol name) const {
  const auto found = std::ranges::find(buffers, name, &Buffer::name);
  invariant(found != buffers.end(), "a buffer is not declared");
  return *found;
}

std::string to_text(const Body& body) {
  LoopPrinter printer(nullptr);
  printer.print(body, 0);
  return printer.text;
}

std::string to_text(const Program& program) {
  LoopPrinter printer(&program);
  if (!program.prepare.empty()) {
    printer.text += "at load:\n";
    printer.print(program.prepare, 1);
  }
  printer.print(program.run, 0);
  return printer.text;
}

}  // namespace lw::lower
