#include "frontend/lang/declarations.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/printer.h"
#include "compiler/ir/reads.h"
#include "compiler/ir/recurrences.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

constexpr int64_t kMaxCopiedNodes = 1'000'000;
constexpr size_t kMaxTokensReadAgain = 1'000'000;

/// A caller's array has no room beyond its sizes.
void lay_out_as_argument(Tensor& tensor, const Sizes& sizes, const std::optional<Shape>& strides) {
  if (strides) tensor.strides = *strides;
  if (!is_open(sizes)) return;
  if (strides || tensor.role == Role::Constant) fail("the sizes of {} cannot stay open", tensor.name);
  Sizes steps(sizes.size(), 1);
  for (size_t d = sizes.size() - 1; d > 0; --d) steps[d - 1] = simplify(steps[d] * sizes[d]);
  tensor.unpadded = Unpadded{sizes, std::move(steps)};
}

/// A hoisted reduction keeps only the axes that it needs, for its value or to take turns along.
void drop_unused_axes(std::span<WrittenStage> system) {
  for (size_t i = system.size() - 1; i-- > 0;) {
    if (!system[i].is_hoisted) continue;
    Stage& stage = system[i].stage;
    size_t fixed = 0;
    for (const Stage* each : {&stage, &system[i + 1].stage}) {
      if (!each->shared_axes.empty()) fixed = std::max(fixed, each->shared_axes.back() + 1);
    }
    for (size_t d = stage.axes.size(); d-- > fixed;) {
      if (mentions(stage.values.front(), stage.axes[d].name)) continue;
      stage.axes.erase(stage.axes.begin() + static_cast<std::ptrdiff_t>(d));
      const auto without_index = [&](const Expr& load) {
        if (!load.is_load() || load.name() != stage.name()) return load;
        std::vector<Expr> indices = load.args();
        indices.erase(indices.begin() + static_cast<std::ptrdiff_t>(d));
        return load.with(std::move(indices));
      };
      for (WrittenStage& reader : system.subspan(i + 1)) {
        for (Expr& value : reader.stage.values) value = rewrite(value, without_index);
      }
    }
  }
}

/// With an extent of 1, say, a read of an earlier step never happens, and has no place in any order. Returns
/// whether there was such a read.
bool drop_dead_reads(std::span<WrittenStage> system, const Computation& results) {
  bool has_dropped = false;
  for (WrittenStage& written : system) {
    Stage& stage = written.stage;
    std::vector<Expr> dead = stage.loads();
    std::erase_if(dead, [&](const Expr& load) { return results.find(load.name()) == nullptr; });
    if (points_of(stage.all_axes()) > 0)
      for_each_read(stage.values, ranges_within_bounds(stage.all_axes()),
                    [&](const Read& read) { std::erase(dead, read.load); });
    has_dropped = has_dropped || !dead.empty();
    for (Expr& value : stage.values) {
      value = rewrite(value, [&](const Expr& part) {
        return std::ranges::count(dead, part) > 0 ? constant(part.type(), 0) : part;
      });
    }
  }
  return has_dropped;
}

void order(std::span<WrittenStage> system) {
  std::vector<Stage> stages;
  for (const WrittenStage& written : system) stages.push_back(written.stage);
  order_recurrences(stages);
  for (size_t i = 0; i < system.size(); ++i) system[i].stage = std::move(stages[i]);
}

}  // namespace

const Tensor* Declarations::find(Symbol name) const {
  const Tensor* tensor = computation.find(name);
  return tensor != nullptr ? tensor : waiting_tensors_.find(name);
}

Sizes Declarations::sizes_of(Symbol name) const {
  for (const Computation* each : {&computation, &waiting_tensors_}) {
    if (const Stage* stage = each->producer(name)) return ir::sizes_of(stage->axes);
  }
  const Tensor& input = computation.tensor(name);
  return input.unpadded ? input.unpadded->sizes : ir::sizes_of(input.shape);
}

bool Declarations::is_cyclic(const Stage& stage) const {
  return std::ranges::any_of(stage.loads(),
                             [&](const Expr& load) { return computation.find(load.name()) == nullptr; });
}

void Declarations::count_copy(const Term& term, int64_t copies) {
  copied_nodes_ += (term.nodes() - 1) * copies;
  if (copied_nodes_ > kMaxCopiedNodes) {
    fail(
        "written out, the values that are used several times hold more operations than the limit of {}; make "
        "one a stage",
        kMaxCopiedNodes);
  }
}

void Declarations::count_tokens_read_again(size_t tokens) {
  tokens_read_again_ += tokens;
  if (tokens_read_again_ > kMaxTokensReadAgain)
    fail("written out, the calls and repeats have more tokens than the limit of {}", kMaxTokensReadAgain);
}

void Declarations::add_input(Symbol name, DType type, const Sizes& sizes, Role role,
                             const std::optional<Shape>& strides) {
  if (computation.tensors.size() >= kMaxTensors) fail("more tensors than the limit of {}", kMaxTensors);
  if (sizes.size() > kMaxRank) fail("{} has more dimensions than the limit of {}", name, kMaxRank);
  if (find(name) != nullptr) fail("{} is defined twice", name);
  Shape shape = room_for(sizes);
  // The example sizes at which only names and types are read may be too small.
  for (int64_t& extent : shape) extent = checks_reads ? extent : std::max<int64_t>(extent, 0);
  computation.add_input(name, type, shape, role);
  lay_out_as_argument(computation.tensor(name), sizes, strides);
  if (!strides) return;

  Computation alone{.tensors = {computation.tensor(name)}};
  alone.add_map(name.dot("unread"), {}, 0, Role::Output);
  validate(alone);
}

void Declarations::add_stage(WrittenStage written) {
  const Stage& stage = written.stage;
  if (computation.tensors.size() + waiting_tensors_.tensors.size() + stage.outputs.size() > kMaxTensors)
    fail("more tensors than the limit of {}", kMaxTensors);
  const auto is_awaited = [&](Symbol name) { return std::ranges::count(awaited_, name) > 0; };
  // Outputs are returned in the order of their declarations, so none may overtake the waiting stages.
  const bool waits = is_cyclic(stage) || std::ranges::any_of(stage.outputs, is_awaited) ||
                     (!waiting_.empty() && !written.outputs.empty());
  if (!waits) {
    check({&written, 1});
    return append(std::move(written));
  }
  waiting_tensors_.add_stage(stage);
  for (const Expr& load : stage.loads()) {
    if (!is_awaited(load.name())) awaited_.push_back(load.name());
  }
  std::erase_if(awaited_, [&](Symbol name) { return find(name) != nullptr; });
  waiting_.push_back(std::move(written));
  if (awaited_.empty()) close_system();
}

void Declarations::close_system() {
  if (checks_reads && waiting_.size() > 1 && drop_dead_reads(waiting_, waiting_tensors_)) {
    // What is left may be no system at all.
    waiting_tensors_ = {};
    for (WrittenStage& written : std::exchange(waiting_, {})) add_stage(std::move(written));
    return;
  }
  if (checks_reads) {
    order(waiting_);
    drop_unused_axes(waiting_);
    order(waiting_);
  }
  check(waiting_);
  waiting_tensors_ = {};
  for (WrittenStage& written : std::exchange(waiting_, {})) append(std::move(written));
}

void Declarations::append(WrittenStage written) {
  computation.add_stage(std::move(written.stage));
  const Stage& stage = computation.stages.back();
  for (const Symbol name : stage.outputs) {
    Tensor& tensor = computation.tensor(name);
    if (written.strides) tensor.strides = *written.strides;
    if (std::ranges::count(written.outputs, name) == 0) continue;
    tensor.role = Role::Output;
    lay_out_as_argument(tensor, ir::sizes_of(stage.axes), written.strides);
  }
}

void Declarations::check(const Stage& stage, const std::optional<Shape>& strides) const {
  check(std::array{WrittenStage{stage, strides}});
}

void Declarations::check(std::span<const WrittenStage> system) const {
  if (!checks_reads) return;
  Computation alone;
  for (const WrittenStage& written : system) {
    alone.add_stage(written.stage, Role::Output);
    for (const Symbol output : written.stage.outputs) {
      if (written.strides) alone.tensor(output).strides = *written.strides;
    }
  }
  for (const WrittenStage& written : system) {
    for (const Expr& load : written.stage.loads()) {
      const Tensor* read = computation.find(load.name());
      if (read != nullptr && alone.find(read->name) == nullptr)
        alone.add_input(read->name, read->type, read->shape);
    }
  }
  validate(alone);

  // That has kept the reads within the tensors' room, which may be more than their open sizes.
  if (std::ranges::none_of(names.sizes | std::views::values, [](const Expr& size) { return is_open(size); }))
    return;
  for (const Stage& stage : alone.stages) {
    for_each_read(stage.values, ranges_within_bounds(stage.all_axes()), [&](const Read& read) {
      const Stage* writer = alone.producer(read.load.name());
      const Sizes sizes = writer != nullptr ? ir::sizes_of(writer->axes) : sizes_of(read.load.name());
      for (size_t d = 0; d < sizes.size(); ++d) {
        const Expr& index = read.load.arg(d);
        const bool is_checked = index.op() == Op::CheckIndex && simplify(index.arg(1)) == sizes[d];
        if (is_open(sizes[d]) && !is_checked && read.values_of(index - sizes[d]).hi >= 0)
          fail("{} may read {} beyond its open size", stage.name(), to_text(read.load));
      }
    });
  }
}

}  // namespace lw::lang
