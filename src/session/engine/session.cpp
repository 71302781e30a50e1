#include "loopwright/session.h"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cmath>
#include <utility>

#include "compiler/codegen/gpu/gpu_kernel.h"
#include "loopwright/internal/interrupt.h"
#include "session/engine/bench.h"
#include "session/engine/compiler.h"
#include "session/engine/generated_inputs.h"
#include "session/engine/range_cache.h"
#include "session/engine/show.h"
#include "session/engine/verify.h"
#include "session/model/binding.h"
#include "session/model/compiling.h"
#include "session/model/kernel_file.h"
#include "support/base/error.h"

namespace lw::engine {
namespace {

ShapeKey key_of(const model::Model& model, std::span<const Array* const> inputs) {
  ShapeKey key;
  key.shapes.reserve(inputs.size());
  for (const Array* input : inputs) key.shapes.push_back(input->shape());
  for (const size_t position : model.shape_deciding_inputs()) {
    key.values += std::string_view(inputs[position]->data<char>(), inputs[position]->bytes());
  }
  return key;
}

}  // namespace
}  // namespace lw::engine

namespace loopwright {

struct Session::State {
  State(std::unique_ptr<const lw::model::Model> opened, Options given)
      : options(std::move(given)), compiler(lw::engine::target_of(options)), model(std::move(opened)) {
    require_usable_device();
    lw::model::check_shape_options(options, std::array<const lw::model::Model*, 1>{model.get()});
    // A bad database is refused now, even if no shape is known yet.
    const lw::records::RecordStore database = open_database();
    if (!options.db.empty()) options.db = std::filesystem::absolute(database.path());
    if (lw::model::settles_plan(*model, options)) for_options();
  }

  /// `open` gives the model.
  template <typename Open>
  static std::unique_ptr<State> make(const Options& options, Open open) {
    return lw::model::compiling(options.target, [&] { return std::make_unique<State>(open(), options); });
  }

  void require_usable_device() const {
    if (compiler.target().gpu) lw::codegen::require_unforked();
  }

  /// All that may compile goes through here, before it takes any lock.
  template <typename Work>
  auto compiling(Work work) const {
    require_usable_device();
    return lw::model::compiling(options.target, work);
  }

  /// Opened anew for each compilation, so that nothing stays open across a fork.
  [[nodiscard]] lw::records::RecordStore open_database() const {
    return {options.db, lw::records::RecordStore::Access::Consult};
  }

  std::shared_ptr<const lw::engine::Executable> compile(lw::model::ModelPlan plan) {
    lw::engine::Choices choices =
        lw::engine::choose_or_borrow_schedules(plan, open_database(), compiler.target());
    auto executable = compiler.compile(std::move(plan), std::move(choices));
    const std::vector<std::string> broken = lw::engine::broken_caps(*executable, compiler.target());
    if (!broken.empty()) lw::fail("{}", broken.front());
    ++compilations;
    return executable;
  }

  std::shared_ptr<lw::engine::SharedExecutable> for_key(const lw::engine::ShapeKey& key,
                                                        const NamedArrays& inputs) {
    return cache.get(key, [&] {
      return compile(model->plan(lw::model::bind_shapes(*model, options, inputs), inputs,
                                 lw::graph::PlanMode::Optimised));
    });
  }

  std::vector<Array> run(const NamedArrays& inputs) {
    const std::vector<const Array*> arrays = lw::model::arrange_inputs(*model, inputs);
    const lw::engine::ShapeKey key = lw::engine::key_of(*model, arrays);
    std::shared_ptr<lw::engine::SharedExecutable> exact = cache.find(key);
    // A key that is in the cache has passed this check.
    if (!exact) lw::model::bind_shapes(*model, options, inputs);
    ranges.note(key);
    if (exact) return exact->run(arrays);
    std::optional<lw::engine::RangeCache::Match> match = ranges.known(key);
    if (!match) match = compiling([&] { return compile_for(key, inputs); });
    return match->executable->run(arrays, match->open_sizes);
  }

  /// Code for a range around the key, or else for the key alone.
  lw::engine::RangeCache::Match compile_for(const lw::engine::ShapeKey& key, const NamedArrays& inputs) {
    const auto compile_range = [&](const lw::engine::ShapeRange& range) {
      return compile(model->open_plan(range.sizes, inputs));
    };
    // A GPU's code has no open sizes.
    const auto open = compiler.target().gpu ? std::nullopt : ranges.get(key, compile_range);
    return open ? *open : lw::engine::RangeCache::Match{for_key(key, inputs)};
  }

  std::shared_ptr<lw::engine::SharedExecutable> for_options() {
    return for_key({.shapes = lw::model::bind_shapes(*model, options, {})}, {});
  }

  std::shared_ptr<const lw::engine::Executable> for_inputs(const NamedArrays& inputs) {
    const lw::engine::ShapeKey key = lw::engine::key_of(*model, lw::model::arrange_inputs(*model, inputs));
    return compiling([&] { return for_key(key, inputs)->executable(); });
  }

  /// `list` takes the executable for the options.
  template <typename List>
  std::vector<TaskListing> show(List list) {
    return compiling([&] { return list(*for_options()->executable()); });
  }

  VerifyResult verify(const NamedArrays& inputs);

  Options options;
  lw::engine::Compiler compiler;
  std::unique_ptr<const lw::model::Model> model;
  lw::engine::ShapeCache cache;
  lw::engine::RangeCache ranges;
  std::atomic<std::int64_t> compilations = 0;
};

Session::Session(const std::filesystem::path& model, const Options& options)
    : state_(State::make(options, [&] { return lw::model::open_model(model, options); })) {}

Session::Session(const KernelText& kernel, const Options& options)
    : state_(State::make(options, [&] { return lw::model::open_kernel_text(kernel, options); })) {}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}

Session Session::from_bytes(std::string_view model, const Options& options) {
  return Session(State::make(options, [&] { return lw::model::open_model_bytes(model, options); }));
}

Session::Session(Session&&) noexcept = default;

Session& Session::operator=(Session&& other) noexcept {
  const Session replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Session::~Session() {
  if (!state_) return;
  // Freeing an expression recurses as deep as building it did.
  try {
    const internal::InterruptScope unwatched({});
    lw::with_enough_stack([&] { state_.reset(); });
  } catch (const std::exception&) {
    state_.reset();
  }
}

const std::vector<TensorInfo>& Session::inputs() const { return state_->model->inputs(); }

const std::vector<TensorInfo>& Session::outputs() const { return state_->model->outputs(); }

ModelMetadata Session::metadata() const { return state_->model->metadata(); }

std::int64_t Session::compilations() const { return state_->compilations; }

std::vector<Array> Session::run(const NamedArrays& inputs) const { return state_->run(inputs); }

BenchResult Session::bench(double seconds, const NamedArrays& inputs) const {
  if (!std::isfinite(seconds) || seconds < 0) lw::fail("cannot time a model for {} seconds", seconds);
  const lw::model::Model& model = *state_->model;
  NamedArrays all = lw::engine::complete_inputs(model, state_->options, inputs);
  const std::shared_ptr<const lw::engine::Executable> executable = state_->for_inputs(all);
  lw::engine::bring_indices_into_range(model, executable, inputs, all);
  lw::engine::Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(lw::model::arrange_inputs(model, all));
  return lw::engine::time_runs(runner, seconds);
}

VerifyResult Session::verify(const NamedArrays& inputs) const {
  return state_->compiling([&] { return state_->verify(inputs); });
}

VerifyResult Session::State::verify(const NamedArrays& inputs) {
  for (const lw::engine::Floats floats : {lw::engine::Floats::Signed, lw::engine::Floats::Positive}) {
    NamedArrays all = lw::engine::complete_inputs(*model, options, inputs, floats);
    const std::shared_ptr<const lw::engine::Executable> optimised = for_inputs(all);
    lw::engine::bring_indices_into_range(*model, optimised, inputs, all);
    const std::vector<const Array*> arrays = lw::model::arrange_inputs(*model, all);
    const lw::engine::Verdict verdict = lw::engine::verify(
        optimised, model->plan(lw::engine::key_of(*model, arrays).shapes, all, lw::graph::PlanMode::Plain),
        compiler.target(), arrays);
    if (verdict.result.first_difference || verdict.finite == verdict.compared) return verdict.result;
    if (all.size() > inputs.size()) continue;
    if (verdict.finite > 0) return verdict.result;
    lw::fail("cannot verify the model: on these inputs no element of its outputs is finite");
  }
  std::vector<std::string> generated;
  for (const TensorInfo& input : model->inputs()) {
    if (!inputs.contains(input.name)) generated.push_back(input.name);
  }
  lw::fail(
      "cannot verify the model: its outputs are not finite on generated inputs; give real ones with --input "
      "(in C++, as the argument of verify) for {}",
      fmt::join(generated, ", "));
}

std::vector<TaskListing> Session::show(Listing listing) const {
  return state_->show([&](const lw::engine::Executable& executable) {
    return lw::engine::list_tasks(executable, state_->compiler.target(), listing);
  });
}

std::vector<TaskListing> Session::show_after_step(std::int64_t steps) const {
  return state_->show([&](const lw::engine::Executable& executable) {
    return lw::engine::list_after_step(executable, steps);
  });
}

std::vector<TaskListing> Session::show_after_pass(const std::string& pass) const {
  return state_->show([&](const lw::engine::Executable& executable) {
    return lw::engine::list_after_pass(executable, state_->compiler.target(), pass);
  });
}

}  // namespace loopwright
