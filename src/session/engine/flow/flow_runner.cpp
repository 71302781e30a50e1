#include "session/engine/flow/flow_runner.h"
#include <algorithm>
#include <bit>
#include <set>
#include "frontend/onnx/node_reader.h"
#include "session/engine/flow/host_arrays.h"
#include "session/engine/flow/loops.h"
#include "support/base/interrupt.h"
#include "support/base/stopwatch.h"

namespace lw::engine {
namespace {

using importer::FlowBlock;
using importer::FlowStep;
using importer::Register;

/// Of a list whose elements come from data.
const model::Variations& all_from_data() {
  static const model::Variations variations{.any_element = model::Variation()};
  return variations;
}

/// Of a result whose size along one axis comes from data. A list has only that axis.
const model::Variations* selected_along(int64_t axis, const Array& result) {
  static const std::vector<model::Variations> by_dimension = [] {
    std::vector<model::Variations> all(graph::kMaxDimensions);
    for (size_t d = 0; d < all.size(); ++d) {
      all[d].sizes.resize(d);
      all[d].sizes.emplace_back(model::Variation());
    }
    return all;
  }();
  const size_t rank = result.shape().size();
  const size_t dimension = rank == 1 ? 0 : importer::dimension_of(axis, rank);
  return dimension < by_dimension.size() ? &by_dimension[dimension] : nullptr;
}

void check_output(const loopwright::TensorInfo& declared, const Array& array) {
  if (array.type() != declared.type)
    fail("the output {:?} is declared as {}, but is {}", declared.name, name_of(declared.type),
         name_of(array.type()));
}

}  // namespace

/// The registers of one run.
class FlowRunner::Run {
 public:
  Run(FlowRunner& runner, const Observer& observe)
      : runner_(runner), observe_(observe), cells_(runner.flow_.registers) {
    for (const auto& [place, weight] : runner.flow_.constants) cells_[place].value = weight;
  }

  std::vector<Value> run_model(std::vector<Value> inputs, std::span<const model::Variations> variations) {
    const FlowBlock& main = runner_.flow_.main;
    for (size_t i = 0; i < inputs.size(); ++i)
      cells_[main.inputs[i]] = {std::move(inputs[i]), &variations[i]};
    run_steps(main);

    // The caller may change a result, so none shares its memory with an input, a weight or another result.
    std::vector<Value> outputs;
    for (const Register place : main.outputs) {
      const loopwright::TensorInfo& declared = runner_.model_.outputs()[outputs.size()];
      const auto hand_over = [&](Array& array) {
        check_output(declared, array);
        if (!std::exchange(cells_[place].is_own, false)) array = copy_of(array);
      };
      Value& output = outputs.emplace_back(cells_[place].value);
      if (auto* array = std::get_if<Array>(&output)) hand_over(*array);
      if (auto* sequence = std::get_if<Sequence>(&output)) std::ranges::for_each(*sequence, hand_over);
    }
    return outputs;
  }

 private:
  struct Cell {
    Value value;
    const model::Variations* variations = nullptr;
    /// Whether a piece has worked its elements out from data.
    bool is_from_data = false;
    /// Whether it is a tensor that this run has made for this register.
    bool is_own = false;
  };

  void run_steps(const FlowBlock& block) {
    for (const FlowStep& step : block.steps) {
      if (step.piece) {
        run_piece(step);
      } else {
        run_node(step);
      }
      for (const Register place : step.finished) cells_[place] = {};
    }
  }

  void run_piece(const FlowStep& step) {
    std::vector<const Array*> inputs;
    for (const std::optional<Register>& place : step.inputs) {
      inputs.push_back(std::get_if<Array>(&cells_[*place].value));
      if (inputs.back() == nullptr)
        fail("the value {:?} is not a tensor", runner_.flow_.pieces[*step.piece].inputs[inputs.size() - 1]);
    }
    const Piece& piece = runner_.piece_for(*step.piece, inputs);
    if (observe_) observe_(*piece.model, inputs);

    std::vector<const model::Variations*> variations;
    variations.reserve(step.inputs.size());
    for (const std::optional<Register>& place : step.inputs) variations.push_back(cells_[*place].variations);
    for (const size_t position : piece.model->shape_deciding_inputs()) {
      if (cells_[*step.inputs[position]].is_from_data) variations[position] = &all_from_data();
    }
    const auto [executable, open_sizes] = piece.dispatcher->find(inputs, variations);
    std::vector<Array> outputs = executable->run(inputs, open_sizes);
    for (size_t i = 0; i < outputs.size(); ++i)
      cells_[*step.outputs[i]] = {std::move(outputs[i]), &executable->variations()[i], step.gives_data[i],
                                  true};
    used_.insert(executable);
  }

  void run_node(const FlowStep& step) {
    try {
      if (step.node.op == "If") return run_branch(step);
      RoutineCall call{step.node};
      for (const std::optional<Register>& place : step.inputs)
        call.inputs.push_back(place ? take_input(step, *place) : Value());
      const Routine* routine = find_routine(step.node.op);
      std::vector<Value> outputs = routine != nullptr ? routine->run(call) : run_other(step, call);
      if (outputs.size() < step.outputs.size())
        fail("it has {} outputs, not {}", outputs.size(), step.outputs.size());
      const bool selects = routine != nullptr && routine->selected_axis != nullptr;
      for (size_t i = 0; i < step.outputs.size(); ++i) {
        if (!step.outputs[i]) continue;
        const model::Variations* variations =
            selects ? selected_along(routine->selected_axis(step.node), std::get<Array>(outputs[i]))
                    : nullptr;
        cells_[*step.outputs[i]] = {std::move(outputs[i]), variations, selects, selects};
      }
    } catch (const Error& error) {
      fail("{}: {}", describe(step.node), error.what());
    }
  }

  /// A sequence that grows in a loop would otherwise be copied in each iteration.
  Value take_input(const FlowStep& step, Register place) {
    const bool is_last = step.blocks.empty() && std::ranges::count(step.finished, place) > 0 &&
                         std::ranges::count(step.inputs, place) == 1;
    return is_last ? std::move(cells_[place].value) : cells_[place].value;
  }

  std::vector<Value> run_other(const FlowStep& step, RoutineCall& call) {
    if (step.node.op == importer::kRandomKey) return {runner_.next_random_key(step.node)};
    const auto body = [&](std::vector<Value> inputs) {
      return run_body(step.blocks.front(), std::move(inputs));
    };
    if (step.node.op == "Loop") return run_loop(call, body);
    return step.node.op == "Scan" ? run_scan(call, body) : run_sequence_map(call, body);
  }

  void run_branch(const FlowStep& step) {
    const FlowBlock& branch = step.blocks[truth_of(cells_[*step.inputs.front()].value) ? 0 : 1];
    run_steps(branch);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i]) (cells_[*step.outputs[i]] = cells_[branch.outputs[i]]).is_own = false;
    }
  }

  std::vector<Value> run_body(const FlowBlock& body, std::vector<Value> inputs) {
    constexpr double kSecondsBetweenPolls = 0.05;
    if (since_poll_.seconds() > kSecondsBetweenPolls) {
      poll_interrupts();
      since_poll_ = {};
    }
    if (inputs.size() != body.inputs.size())
      fail("the body has {} inputs, not {}", body.inputs.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) cells_[body.inputs[i]] = {std::move(inputs[i])};
    run_steps(body);
    std::vector<Value> outputs;
    for (const Register place : body.outputs) {
      const auto gives_it = [&](const FlowStep& step) { return std::ranges::count(step.outputs, place) > 0; };
      const bool is_last =
          std::ranges::count(body.outputs, place) == 1 && std::ranges::any_of(body.steps, gives_it);
      outputs.push_back(is_last ? std::move(cells_[place].value) : cells_[place].value);
    }
    return outputs;
  }

  FlowRunner& runner_;
  const Observer& observe_;
  std::vector<Cell> cells_;
  /// The cells point into these.
  std::set<std::shared_ptr<SharedExecutable>> used_;
  Stopwatch since_poll_;
};

FlowRunner::FlowRunner(const model::Model& model, SessionCompiler& compiler, Background& background,
                       std::uint64_t seed)
    : model_(model),
      flow_(*model.flow()),
      compiler_(compiler),
      background_(background),
      pieces_(flow_.pieces.size()),
      unseeded_(seed) {}

std::vector<Value> FlowRunner::run(std::vector<Value> inputs, std::span<const model::Variations> variations,
                                   const Observer& observe) {
  return Run(*this, observe).run_model(std::move(inputs), variations);
}

const FlowRunner::Piece& FlowRunner::piece_for(size_t index, Dispatcher::Inputs inputs) {
  const std::lock_guard lock(mutex_);
  Piece& piece = pieces_[index];
  if (!piece.dispatcher) {
    std::vector<DType> types(inputs.size());
    std::ranges::transform(inputs, types.begin(), &Array::type);
    piece.model = model_.with_onnx(model_.onnx()->piece(index, types));
    piece.dispatcher = std::make_unique<Dispatcher>(*piece.model, compiler_, background_);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const loopwright::TensorInfo& known = piece.model->inputs()[i];
    if (inputs[i]->type() != known.type)
      fail("the value {:?} was {}, and is now {}", known.name, name_of(known.type),
           name_of(inputs[i]->type()));
  }
  return piece;
}

Array FlowRunner::next_random_key(const importer::FileNode& node) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(seeded_in_, getpid()) != getpid()) unseeded_.seed(std::random_device()());
  const auto* seed = node.find_attribute<float>("seed");
  std::mt19937_64& generator =
      seed == nullptr ? unseeded_
                      : seeded_.try_emplace(&node, std::bit_cast<std::uint32_t>(*seed)).first->second;
  return scalar_array(Scalar::from_integer(DType::U64, static_cast<int64_t>(generator())));
}

void FlowRunner::restart_random_numbers() {
  const std::lock_guard lock(mutex_);
  seeded_.clear();
}

}  // namespace lw::engine
