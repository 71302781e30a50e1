#include "loopwright/session.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/compiler.h"
#include "session/shape_cache.h"
#include "session/show.h"
#include "session/verify.h"

namespace lw {
namespace {

ShapeKey key_of(const Model& model, std::span<const Array* const> inputs) {
  ShapeKey key;
  key.shapes.reserve(inputs.size());
  for (const Array* input : inputs) key.shapes.push_back(input->shape());
  for (const size_t position : model.shape_deciding_inputs()) {
    key.values += std::string_view(inputs[position]->data<char>(), inputs[position]->bytes());
  }
  return key;
}

}  // namespace
}  // namespace lw

namespace loopwright {

struct Session::State {
  State(const std::filesystem::path& file, Options given)
      : options(std::move(given)),
        compiler(lw::find_target(options.target, options.threads)),
        model(lw::open_model(file, options.dims)) {
    lw::check_shape_options(options, std::array<const lw::Model*, 1>{model.get()});
    // A bad database is refused now, even if no shape is known yet.
    options.db = std::filesystem::absolute(open_database().path());
    if (lw::settles_plan(*model, options)) for_options();
  }

  /// Opened anew for each compilation, so that nothing stays open across a fork.
  [[nodiscard]] lw::RecordStore open_database() const { return {options.db, lw::RecordStore::Access::Read}; }

  std::shared_ptr<lw::SharedExecutable> for_key(const lw::ShapeKey& key, const NamedArrays& inputs) {
    return cache.get(key, [&] {
      // Shapes are checked only here, since a key that is in the cache has passed.
      lw::ModelPlan plan =
          model->plan(lw::bind_shapes(*model, options, inputs), inputs, lw::PlanMode::Optimised);
      lw::Choices choices = lw::stored_choices(plan.plan, open_database(), compiler.target());
      return compiler.compile(std::move(plan), std::move(choices));
    });
  }

  std::shared_ptr<lw::SharedExecutable> for_options() {
    return for_key({.shapes = lw::bind_shapes(*model, options, {})}, {});
  }

  Options options;
  lw::Compiler compiler;
  std::unique_ptr<const lw::Model> model;
  lw::ShapeCache cache;
};

Session::Session(const std::filesystem::path& model, const Options& options)
    : state_(std::make_unique<State>(model, options)) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const std::vector<TensorInfo>& Session::inputs() const { return state_->model->inputs(); }

const std::vector<TensorInfo>& Session::outputs() const { return state_->model->outputs(); }

std::vector<Array> Session::run(const NamedArrays& inputs) const {
  const std::vector<const Array*> arrays = lw::arrange_inputs(*state_->model, inputs);
  return state_->for_key(lw::key_of(*state_->model, arrays), inputs)->run(arrays);
}

BenchResult Session::bench(double seconds, const NamedArrays& inputs) const {
  if (!std::isfinite(seconds) || seconds < 0) lw::fail("cannot time a model for {} seconds", seconds);
  const NamedArrays all = lw::complete_inputs(*state_->model, state_->options, inputs);
  const std::vector<const Array*> arrays = lw::arrange_inputs(*state_->model, all);
  lw::Runner runner(state_->for_key(lw::key_of(*state_->model, arrays), all)->executable());
  const std::vector<Array> outputs = runner.bind(arrays);
  return lw::time_runs(runner, seconds);
}

VerifyResult Session::verify(const NamedArrays& inputs) const {
  const NamedArrays all = lw::complete_inputs(*state_->model, state_->options, inputs);
  const std::vector<const Array*> arrays = lw::arrange_inputs(*state_->model, all);
  const lw::ShapeKey key = lw::key_of(*state_->model, arrays);
  const std::shared_ptr<const lw::Executable> optimised = state_->for_key(key, all)->executable();
  return lw::verify(optimised, state_->model->plan(key.shapes, all, lw::PlanMode::Plain),
                    state_->compiler.target(), arrays);
}

std::vector<TaskListing> Session::show(Listing listing) const {
  return lw::list_tasks(*state_->for_options()->executable(), state_->compiler.target(), listing);
}

}  // namespace loopwright
