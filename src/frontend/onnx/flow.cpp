#include "frontend/onnx/flow.h"
#include <algorithm>
#include <climits>
#include <map>
#include <ranges>
#include <set>
#include "frontend/onnx/operators.h"
#include "frontend/onnx/type_inference.h"
#include "frontend/onnx/value_origins.h"
#include "support/base/error.h"

namespace lw::importer {
namespace {

using Kind = ValueOrigins::Kind;
using Names = std::set<std::string>;

/// What the blocks of one model share.
struct Cutting {
  const ModelFile& file;
  ValueOrigins origins{file};
  TypeInference types{file};
  Flow flow;
  std::unordered_map<std::string, Register> registers;
  /// By result: the nodes that read only constants, each with its place in the model. Every piece that needs
  /// one gets a copy.
  std::unordered_map<std::string, std::pair<size_t, const FileNode*>> constant_nodes;
};

/// The registers that a step reads, in its blocks too.
void add_reads(const FlowStep& step, std::set<Register>& reads) {
  for (const std::optional<Register>& input : step.inputs) {
    if (input) reads.insert(*input);
  }
  for (const FlowBlock& block : step.blocks) {
    reads.insert(block.outputs.begin(), block.outputs.end());
    for (const FlowStep& inner : block.steps) add_reads(inner, reads);
  }
}

/// Only for the block's own registers: it may run again, and read those from outside again.
void mark_finished(FlowBlock& block) {
  std::set<Register> own(block.inputs.begin(), block.inputs.end());
  for (const FlowStep& step : block.steps) {
    for (const std::optional<Register>& output : step.outputs) {
      if (output) own.insert(*output);
    }
  }
  for (const Register output : block.outputs) own.erase(output);
  for (FlowStep& step : std::views::reverse(block.steps)) {
    std::set<Register> reads;
    add_reads(step, reads);
    std::ranges::copy_if(reads, std::back_inserter(step.finished),
                         [&](Register read) { return own.erase(read) > 0; });
  }
}

/// A body need not declare the types of its outputs.
std::vector<Array> empty_stacks_of(const Body& body, const TypeInference& types) {
  std::vector<Array> stacks = body.empty_stacks;
  for (size_t i = 0; i < stacks.size(); ++i) {
    try {
      stacks[i] = {types.type_of(body.outputs[i]), stacks[i].shape()};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // An absent optional has none, and is never stacked.
    }
  }
  return stacks;
}

/// Pieces take the odd turns, and the other steps the even ones.
int piece_turn_from(int turn) { return turn | 1; }
int step_turn_from(int turn) { return (turn + 1) & ~1; }

/// Gives each node of one body the earliest turn that it can have.
class BlockCutter {
 public:
  BlockCutter(Cutting& cutting, const Body& body) : cutting_(cutting), body_(body) {
    for (const FileNode& node : body.nodes) take(node);
    for (const std::string& output : body.outputs) note_read(output, kAfterAll, Reader::Step);
  }

  /// The values from outside that it reads.
  [[nodiscard]] Names captures() const {
    Names names;
    for (const std::string& name : std::views::keys(last_reads_)) {
      if (!turns_.contains(name) && !is_constant(name) && std::ranges::count(body_.inputs, name) == 0)
        names.insert(name);
    }
    return names;
  }

  FlowBlock block() && {
    FlowBlock block;
    for (const std::string& name : body_.inputs) block.inputs.push_back(register_of(name));
    for (const std::string& name : body_.outputs) block.outputs.push_back(register_of(name));
    if (!constants_for_steps_.empty()) pieces_.try_emplace(1);
    for (const auto& [turn, nodes] : pieces_) {
      if (FlowStep piece = piece_of(turn, nodes); piece.piece) steps_[turn].push_back(std::move(piece));
    }
    for (std::vector<FlowStep>& steps : std::views::values(steps_))
      std::ranges::move(steps, std::back_inserter(block.steps));
    mark_finished(block);
    return block;
  }

 private:
  static constexpr int kAfterAll = INT_MAX;
  enum class Reader : std::uint8_t { Piece, Step };

  [[nodiscard]] bool is_constant(const std::string& name) const {
    return cutting_.origins.kind_of(name) == Kind::Constants;
  }

  /// 0 for what is there from the start.
  [[nodiscard]] int turn_of(const std::string& name) const {
    const auto found = turns_.find(name);
    return found == turns_.end() ? 0 : found->second;
  }

  Register register_of(const std::string& name) {
    // Each block works out for itself the constants that its steps read.
    auto& registers = constants_for_steps_.contains(name) ? own_registers_ : cutting_.registers;
    const auto [entry, is_new] = registers.emplace(name, cutting_.flow.registers);
    if (!is_new) return entry->second;
    if (const auto weight = cutting_.file.initializers.find(name); weight != cutting_.file.initializers.end())
      cutting_.flow.constants.emplace_back(entry->second, weight->second);
    return cutting_.flow.registers++;
  }

  std::vector<std::optional<Register>> registers_of(const std::vector<std::string>& names) {
    std::vector<std::optional<Register>> registers(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty()) registers[i] = register_of(names[i]);
    }
    return registers;
  }

  void note_read(const std::string& name, int turn, Reader reader) {
    if (reader == Reader::Piece && is_constant(name)) return;
    if (cutting_.constant_nodes.contains(name)) turns_.emplace(*constants_for_steps_.insert(name).first, 1);
    last_reads_[name] = std::max(last_reads_[name], turn);
  }

  void take(const FileNode& node) {
    const auto gives_constant = [&](const std::string& name) { return !name.empty() && is_constant(name); };
    if (cutting_.origins.is_step(node)) return take_step(node);
    if (std::ranges::any_of(node.outputs, gives_constant)) {
      const size_t place = cutting_.constant_nodes.size();
      for (const std::string& output : node.outputs)
        cutting_.constant_nodes.try_emplace(output, place, &node);
      return;
    }

    int turn = 1;
    for (const std::string& name : node.reads()) turn = std::max(turn, piece_turn_from(turn_of(name)));
    for (const size_t position : find_operator(node.op)->constant_inputs) {
      const std::string name = position < node.inputs.size() ? node.inputs[position] : "";
      if (!name.empty() && cutting_.origins.kind_of(name) == Kind::Data)
        turn = std::max(turn, piece_turn_from(turn_of(name) + 1));
    }
    for (const std::string& name : node.reads()) note_read(name, turn, Reader::Piece);
    for (const std::string& name : node.outputs) turns_[name] = turn;
    pieces_[turn].push_back(&node);
  }

  void take_step(const FileNode& node) {
    FlowStep step{.node = {node.op, node.name, node.inputs, node.outputs, node.attributes, node.opset}};
    Names reads(node.inputs.begin(), node.inputs.end());
    reads.erase("");
    for (const Body& body : node.bodies) {
      BlockCutter inner(cutting_, body);
      reads.merge(inner.captures());
      step.blocks.push_back(std::move(inner).block());
      step.node.bodies.push_back({.empty_stacks = empty_stacks_of(body, cutting_.types)});
    }
    int turn = 0;
    for (const std::string& name : reads)
      turn = std::max(turn, cutting_.constant_nodes.contains(name) ? 2 : step_turn_from(turn_of(name)));
    for (const std::string& name : reads) note_read(name, turn, Reader::Step);
    for (const std::string& name : node.outputs) turns_[name] = turn;
    step.inputs = registers_of(node.inputs);
    step.outputs = registers_of(node.outputs);
    steps_[turn].push_back(std::move(step));
  }

  /// The nodes behind some constants, in the model's order.
  [[nodiscard]] std::vector<FileNode> constant_nodes_for(std::vector<std::string> names) const {
    std::map<size_t, const FileNode*> found;
    while (!names.empty()) {
      const auto node = cutting_.constant_nodes.find(names.back());
      names.pop_back();
      if (node != cutting_.constant_nodes.end() && found.insert(node->second).second)
        std::ranges::move(node->second.second->reads(), std::back_inserter(names));
    }
    std::vector<FileNode> nodes;
    for (const FileNode* node : std::views::values(found)) nodes.push_back(*node);
    return nodes;
  }

  /// No piece if nothing needs what the nodes give.
  FlowStep piece_of(int turn, const std::vector<const FileNode*>& nodes) {
    Body body;
    if (turn == 1) body.outputs.assign(constants_for_steps_.begin(), constants_for_steps_.end());
    std::vector<std::string> constants = body.outputs;
    Names inputs;
    for (const FileNode* node : nodes) {
      for (const std::string& name : node->reads()) {
        if (is_constant(name)) {
          constants.push_back(name);
        } else if (turn_of(name) != turn && inputs.insert(name).second) {
          body.inputs.push_back(name);
        }
      }
      std::ranges::copy_if(node->outputs, std::back_inserter(body.outputs), [&](const std::string& name) {
        return last_reads_.contains(name) && last_reads_.at(name) > turn;
      });
    }
    if (body.outputs.empty()) return {};
    body.nodes = constant_nodes_for(std::move(constants));
    for (const FileNode* node : nodes) body.nodes.push_back(*node);

    FlowStep step{.piece = cutting_.flow.pieces.size(),
                  .inputs = registers_of(body.inputs),
                  .outputs = registers_of(body.outputs)};
    for (const std::string& name : body.outputs)
      step.gives_data.push_back(cutting_.origins.kind_of(name) == Kind::Data);
    cutting_.flow.pieces.push_back(std::move(body));
    return step;
  }

  Cutting& cutting_;
  const Body& body_;
  /// By value: the turn in which this block makes it, and the last in which it reads it.
  std::unordered_map<std::string, int> turns_;
  std::map<std::string, int> last_reads_;
  /// By turn.
  std::map<int, std::vector<const FileNode*>> pieces_;
  std::map<int, std::vector<FlowStep>> steps_;
  /// Those that nodes give.
  Names constants_for_steps_;
  std::unordered_map<std::string, Register> own_registers_;
};

}  // namespace

std::optional<Flow> cut_into_flow(const ModelFile& file) {
  Cutting cutting{file};
  if (cutting.origins.cause().empty()) return std::nullopt;
  cutting.flow.cause = cutting.origins.cause();
  cutting.flow.main = BlockCutter(cutting, file.main).block();
  return std::move(cutting.flow);
}

}  // namespace lw::importer
