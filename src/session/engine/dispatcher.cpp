#include "session/engine/dispatcher.h"
#include <algorithm>
#include "session/model/binding.h"
#include "session/model/declared_plans.h"

namespace lw::engine {
namespace {

// A shape that comes this often among the calls remembered gets code of its own.
constexpr size_t kCallsRemembered = 12;
constexpr int kCallsOfRecurringShape = 4;

constexpr size_t kMostRanges = 8;
/// The others keep their code, but give their memory back.
constexpr size_t kMostRangesAwake = 2;
/// After so many ranges that could not be compiled, each new shape is compiled as it is.
constexpr int kMostRefusals = 3;

template <typename List, typename Item>
void push_within(List& list, Item item, size_t most) {
  if (list.size() == most) list.pop_back();
  list.push_front(std::move(item));
}

}  // namespace

Dispatcher::Match Dispatcher::find(Inputs inputs, InputVariations variations) {
  const ShapeKey key = model::key_of(inputs, model_.shape_deciding_inputs());
  if (std::shared_ptr<SharedExecutable> own = exact_.find(key)) return {std::move(own)};
  std::optional<Match> match = find_range(key);
  if (!match) match = compiler_.compiling([&] { return compile_for(key, inputs, variations); });
  if (match->executable->executable()->source.range && note(key)) compile_later(key, inputs);
  return std::move(*match);
}

bool Dispatcher::note(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  push_within(calls_, key, kCallsRemembered);
  // A shape that has been asked for is not made again, even if it has failed or has been dropped since.
  if (std::ranges::count(calls_, key) < kCallsOfRecurringShape || std::ranges::count(asked_for_, key) > 0)
    return false;
  push_within(asked_for_, key, 4 * ShapeCache::kMaxEntries);
  return true;
}

std::optional<Dispatcher::Match> Dispatcher::find_range(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  if (std::optional<Shape> slots = steps_ ? steps_->executable()->source.range->slots_for(key) : std::nullopt)
    return Match{steps_, std::move(*slots)};
  for (auto entry = ranges_.begin(); entry != ranges_.end(); ++entry) {
    std::optional<Shape> slots = (*entry)->executable()->source.range->slots_for(key);
    if (!slots) continue;
    ranges_.splice(ranges_.begin(), ranges_, entry);
    if (ranges_.size() > kMostRangesAwake) (*std::next(ranges_.begin(), kMostRangesAwake))->rest();
    return Match{ranges_.front(), std::move(*slots)};
  }
  return std::nullopt;
}

NamedArrays Dispatcher::named(Inputs inputs) const {
  NamedArrays arrays;
  for (size_t position = 0; position < inputs.size(); ++position)
    arrays.emplace(model_.inputs()[position].name, *inputs[position]);
  return arrays;
}

Dispatcher::Match Dispatcher::compile_for(const ShapeKey& key, Inputs inputs, InputVariations variations) {
  const NamedArrays arrays = named(inputs);
  model::bind_shapes(model_, {}, arrays);
  std::unique_lock compiling(compiling_);
  if (std::shared_ptr<SharedExecutable> own = exact_.find(key)) return {std::move(own)};
  if (std::optional<Match> known = find_range(key)) return std::move(*known);

  std::vector<ShapeKey> earlier(compiled_.begin(), compiled_.end());
  {
    const std::lock_guard lock(mutex_);
    earlier.insert(earlier.end(), calls_.begin(), calls_.end());
  }
  bool is_refused = false;
  for (const model::Room room : {model::Room::Ample, model::Room::Modest}) {
    // A GPU's code has no open sizes.
    if (compiler_.target().gpu || refusals_ >= kMostRefusals) break;
    try {
      const model::CallVariations known{variations, model_.shape_deciding_inputs()};
      const model::ShapeRange range = model::guess_range(key, earlier, known, room);
      if (!range.is_worth_having()) break;
      add_range(model_.open_plan(range));
      if (const std::optional<model::ShapeRange> steps =
              model::guess_range_of_steps(key, earlier, known, room))
        add_range_of_steps(*steps);
      push_within(compiled_, key, kCallsRemembered);
      if (std::optional<Match> made = find_range(key)) return std::move(*made);
    } catch (const Error&) {
      // Code for the exact shape will run, or say what is wrong with it.
      is_refused = true;
    }
  }
  compiling.unlock();
  Match own{exact(key, arrays)};
  compiling.lock();
  refusals_ += is_refused ? 1 : 0;
  return own;
}

std::shared_ptr<SharedExecutable> Dispatcher::exact(const ShapeKey& key, const NamedArrays& values) {
  const std::lock_guard compiling(compiling_);
  if (std::shared_ptr<SharedExecutable> own = exact_.find(key)) return own;
  std::shared_ptr<SharedExecutable> made =
      exact_.add(key, compiler_.compile(model_.plan(key.shapes(), values, graph::PlanMode::Optimised)));
  push_within(compiled_, key, kCallsRemembered);
  return made;
}

std::shared_ptr<SharedExecutable> Dispatcher::declared() {
  const std::lock_guard compiling(compiling_);
  if (!declared_.empty()) return declared_.front();
  std::vector<std::shared_ptr<SharedExecutable>> made;
  for (auto& [key, plan] : model::declared_plans(model_, compiler_.options(), model::Gaps::Allowed)) {
    if (made.empty()) push_within(compiled_, key, kCallsRemembered);
    made.push_back(plan.range ? add_range(std::move(plan))
                              : exact_.add(key, compiler_.compile(std::move(plan))));
  }
  declared_ = std::move(made);
  return declared_.front();
}

std::shared_ptr<SharedExecutable> Dispatcher::add_range(model::ModelPlan plan) {
  auto executable = std::make_shared<SharedExecutable>(compiler_.compile(std::move(plan)));
  const std::lock_guard lock(mutex_);
  if (ranges_.size() >= kMostRanges + declared_.size()) {
    const auto is_guessed = [&](const auto& range) { return std::ranges::count(declared_, range) == 0; };
    ranges_.erase(std::prev(std::find_if(ranges_.rbegin(), ranges_.rend(), is_guessed).base()));
  }
  return ranges_.emplace_front(std::move(executable));
}

void Dispatcher::add_range_of_steps(const model::ShapeRange& range) {
  try {
    auto executable = std::make_shared<SharedExecutable>(compiler_.compile(model_.open_plan(range)));
    const std::lock_guard lock(mutex_);
    steps_ = std::move(executable);
  } catch (const Error&) {
    return;  // The wider range serves those calls too.
  }
}

void Dispatcher::compile_later(const ShapeKey& key, Inputs inputs) {
  NamedArrays values;
  for (const size_t position : model_.shape_deciding_inputs())
    values.emplace(model_.inputs()[position].name, copy_of(*inputs[position]));
  background_.post([this, key, values = std::move(values)] {
    compiler_.compiling([&] {
      exact_.add(key, compiler_.compile(model_.plan(key.shapes(), values, graph::PlanMode::Optimised),
                                        SessionCompiler::Need::Later));
    });
  });
}

}  // namespace lw::engine
