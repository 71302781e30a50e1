#include "loopwright/session.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include <utility>

#include "loopwright/internal/interrupt.h"
#include "session/engine/bench.h"
#include "session/engine/compiler.h"
#include "session/engine/fixed_plan.h"
#include "session/engine/generated_inputs.h"
#include "session/engine/model_forms.h"
#include "session/engine/show.h"
#include "session/engine/verify.h"
#include "session/model/binding.h"
#include "session/model/compiling.h"
#include "session/model/kernel_file.h"
#include "support/base/error.h"

namespace loopwright {

struct Session::State {
  State(std::unique_ptr<const lw::model::Model> opened, Options given)
      : compiler(std::move(given)), forms(std::move(opened), compiler, background) {
    lw::model::check_shape_options(compiler.options(), std::array{&model()});
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { background.stop(); }

  /// `open` gives the model.
  template <typename Open>
  static std::unique_ptr<State> make(const Options& options, Open open) {
    return lw::model::compiling(options.target, [&] { return std::make_unique<State>(open(), options); });
  }

  [[nodiscard]] const lw::model::Model& model() const { return loaded.model(); }

  /// No part of the constructor, since it may start jobs that only the destructor stops.
  void compile_ahead() {
    compiler.compiling([&] { loaded.compile_ahead(); });
  }

  /// `inputs`, with generated values for the others, and the code for them all.
  std::pair<NamedArrays, std::shared_ptr<const lw::engine::Executable>> prepare(const NamedArrays& inputs,
                                                                                lw::engine::Floats floats) {
    NamedArrays all = lw::engine::complete_inputs(model(), compiler.options(), inputs, floats);
    auto executable = compiler.compiling([&] { return loaded.for_inputs(all); });
    lw::engine::bring_indices_into_range(model(), executable, inputs, all);
    return {std::move(all), std::move(executable)};
  }

  /// `list` takes the executable for the options.
  template <typename List>
  std::vector<TaskListing> show(List list) {
    return compiler.compiling([&] { return list(*loaded.for_options()); });
  }

  VerifyResult verify(const NamedArrays& inputs);

  lw::engine::SessionCompiler compiler;
  lw::Background background;
  lw::engine::ModelForms forms;
  lw::engine::LoadedModel& loaded = forms.as_given();
};

Session::Session(const std::filesystem::path& model, const Options& options)
    : Session(State::make(options, [&] { return lw::model::open_model(model, options); })) {
  state_->compile_ahead();
}

Session::Session(const KernelText& kernel, const Options& options)
    : Session(State::make(options, [&] { return lw::model::open_kernel_text(kernel, options); })) {
  state_->compile_ahead();
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}

Session Session::from_bytes(std::string_view model, const Options& options) {
  Session session(State::make(options, [&] { return lw::model::open_model_bytes(model, options); }));
  session.state_->compile_ahead();
  return session;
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

const std::vector<TensorInfo>& Session::inputs() const { return state_->model().inputs(); }

const std::vector<TensorInfo>& Session::outputs() const { return state_->model().outputs(); }

ModelMetadata Session::metadata() const { return state_->model().metadata(); }

std::optional<TunedPrecision> Session::tuned_precision() const { return state_->model().tuned_precision(); }

std::optional<TunedPrecision> tuned_precision(const std::filesystem::path& model, const Options& options) {
  return lw::model::compiling(options.target,
                              [&] { return lw::model::open_model(model, options)->tuned_precision(); });
}

std::int64_t Session::compilations() const { return state_->compiler.compilations(); }

std::vector<Array> Session::run(const NamedArrays& inputs) const { return state_->forms.run(inputs); }

std::vector<Value> Session::run_values(const NamedValues& inputs) const { return state_->forms.run(inputs); }

std::vector<Array> Session::run_in_place(const NamedArrays& inputs,
                                         const std::map<std::string, std::string>& places) const {
  return state_->forms.run_in_place(inputs, places);
}

void Session::run_into(const NamedArrays& inputs, std::span<const Array> outputs) const {
  state_->forms.run_into(inputs, outputs);
}

void Session::finish_compiling() const { state_->background.finish(); }

const std::vector<TensorInfo>& Session::overridable_initializers() const {
  static const std::vector<TensorInfo> none;
  return state_->model().onnx() != nullptr ? state_->model().onnx()->overridable() : none;
}

BenchResult Session::bench(double seconds, const NamedArrays& inputs) const {
  if (!std::isfinite(seconds) || seconds < 0) lw::fail("cannot time a model for {} seconds", seconds);
  const auto [all, executable] = state_->prepare(inputs, lw::engine::Floats::Signed);
  lw::engine::Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(lw::model::arrange_inputs(state_->model(), all));
  if (state_->model().flow() == nullptr) return lw::engine::time_runs(runner, seconds);

  // Its kernels leave out the steps between the pieces.
  BenchResult result = lw::engine::time_runs(runner, seconds / 2);
  const NamedValues values(all.begin(), all.end());
  result.latency_ms = lw::engine::median_milliseconds([&] { state_->forms.run(values); }, seconds / 2);
  return result;
}

VerifyResult Session::verify(const NamedArrays& inputs) const {
  if (state_->compiler.options().tolerance)
    lw::fail(
        "verify takes no tolerance: tuning has measured that on the samples, and verify checks the model in "
        "f32");
  return state_->compiler.compiling([&] { return state_->verify(inputs); });
}

VerifyResult Session::State::verify(const NamedArrays& inputs) {
  for (const lw::engine::Floats floats : {lw::engine::Floats::Signed, lw::engine::Floats::Positive}) {
    const auto [all, optimised] = prepare(inputs, floats);
    const lw::engine::Verdict verdict = lw::engine::verify(
        optimised, lw::engine::fixed_plan(model(), compiler.options(), all, lw::graph::PlanMode::Plain),
        compiler.target(), lw::model::arrange_inputs(model(), all));
    if (verdict.result.first_difference || verdict.finite == verdict.compared) return verdict.result;
    if (all.size() > inputs.size()) continue;
    if (verdict.finite > 0) return verdict.result;
    lw::fail("cannot verify the model: on these inputs no element of its outputs is finite");
  }
  std::vector<std::string> generated;
  for (const TensorInfo& input : model().inputs()) {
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
