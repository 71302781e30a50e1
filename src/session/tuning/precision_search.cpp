#include "session/tuning/precision_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/graph/rounding.h"
#include "session/tuning/error_budget.h"
#include "session/tuning/layer_errors.h"
#include "session/tuning/network_check.h"
#include "support/base/error.h"
#include "support/base/median.h"
#include "tuner/measure/paired_timer.h"

namespace lw::tuning {
namespace {

using graph::Format;

/// One sample in so many is held back.
constexpr size_t kSamplesForEachHeldBack = 4;
// Shares of the tolerance. The margin is for new inputs, and for later schedules, which round a little
// differently.
constexpr double kAim = 0.85;
constexpr double kLeastWorthKeeping = 0.7;
constexpr double kMostOnSamples = 0.95;
/// Of whole networks that are tried to find the budget.
constexpr int kMostFits = 6;
constexpr int kMostChecks = 3;
constexpr double kLeastSpeedup = 1.03;
constexpr double kLeastGainOfRefit = 1.01;
/// With more, a layer's time goes to arithmetic, which narrow weights alone do not shorten.
constexpr double kMostReuseOfNarrowWeights = 32;
constexpr double kTimingSeconds = 1;

std::vector<Format> formats_for(const Target& target) {
  const auto has = [&](auto... names) { return ((target.find_instruction(names) != nullptr) || ...); };
  std::vector<Format> formats{Format::F16Weights, Format::I8Weights, Format::I8};
  if (target.gains_from_bf16()) formats.push_back(Format::BF16);
  if (has("vpmaddwd")) formats.push_back(Format::I16);
  if (has("vpmaddubsw") && !has("vpdpbusd")) formats.push_back(Format::I7);
  return formats;
}

/// Samples, and the model's outputs for them in f32.
struct Examples {
  std::vector<NamedArrays> inputs;
  std::vector<std::vector<Array>> outputs;

  [[nodiscard]] double error_of(SampleRunner& model) const {
    double largest = 0;
    for (size_t i = 0; i < inputs.size(); ++i)
      largest = std::max(largest, relative_error(model.run(inputs[i]), outputs[i]));
    return largest;
  }
};

/// A choice for each layer, compiled and run on the samples.
struct Fit {
  std::vector<LayerOption> choices;
  std::unique_ptr<SampleRunner> model;
  double error = 0;

  [[nodiscard]] double sum(double LayerOption::* part) const {
    return std::transform_reduce(choices.begin(), choices.end(), 0.0, std::plus(), std::mem_fn(part));
  }
};

class PrecisionSearch {
 public:
  PrecisionSearch(const model::Model& model, const Options& options, double tolerance)
      : model_(model),
        tolerance_(tolerance),
        compiler_({.db = options.db,
                   .threads = options.threads,
                   .target = options.target,
                   .variants = options.variants}),
        exact_(model.with_decisions({}), compiler_) {}

  void add_samples(std::vector<NamedArrays> samples, std::vector<std::string>& warnings) {
    std::vector<size_t> left_out;
    for (size_t i = 0; i < samples.size(); ++i) {
      std::vector<Array> outputs = exact_.run(samples[i]);
      if (std::ranges::none_of(outputs, [](const Array& output) { return is_float(output.type()); }))
        fail("a tolerance bounds the error of float outputs, but the model has none");
      if (!are_telling(outputs)) {
        left_out.push_back(i + 1);
        continue;
      }
      Examples& examples = (i - left_out.size()) % kSamplesForEachHeldBack == 1 ? held_back_ : own_;
      examples.outputs.push_back(std::move(outputs));
      examples.inputs.push_back(std::move(samples[i]));
    }
    constexpr std::string_view kWhy = "outputs that are empty, all zero or partly NaN have no relative error";
    if (own_.inputs.empty()) fail("no sample is of use, since {}", kWhy);
    if (!left_out.empty())
      warnings.push_back(
          fmt::format("these samples are left out, since {}: number {}", kWhy, fmt::join(left_out, ", ")));
  }

  [[nodiscard]] bool holds_any_back() const { return !held_back_.inputs.empty(); }

  /// Returns why the model stays in f32, or nothing.
  std::string_view search(loopwright::TunedPrecision& result) {
    layers_ = probe(model_, compiler_, own_.inputs, own_.outputs);
    if (layers_.empty())
      return "it has no convolution or matrix product of f32 with 256 constant weights or more";
    time_options();
    for (size_t i = 0; i < layers_.size(); ++i) result.layers.push_back(describe(i, options_[i].front()));

    const std::optional<Fit> fit = checked_fit();
    if (!fit) {
      const auto is_lowered = [](const LayerOption& option) { return option.format != Format::F32; };
      const bool has_timed_any =
          std::ranges::any_of(options_, [](const auto& options) { return options.size() > 1; });
      return has_timed_any &&
                     std::ranges::none_of(spend(std::numeric_limits<double>::max(), options_), is_lowered)
                 ? "none of the formats that come near the tolerance is faster on this machine"
                 : "no faster format keeps within the tolerance";
    }
    const measure::PairedTimer timer = time_beside_exact(*fit->model, whole_time);
    const double speedup = timer.incumbent_time() / timer.candidate_time();
    if (speedup < kLeastSpeedup) return "the formats that keep within the tolerance make it no faster";
    result.error = fit->error;
    result.speedup = speedup;
    // The estimates only rank the layers. Together they must give the error that was measured.
    const double correction = fit->error / std::sqrt(fit->sum(&LayerOption::squared_error));
    for (size_t i = 0; i < layers_.size(); ++i) {
      result.layers[i] = describe(i, fit->choices[i]);
      if (std::isfinite(correction)) result.layers[i].error *= correction;
    }
    return {};
  }

 private:
  [[nodiscard]] loopwright::LayerPrecision describe(size_t position, const LayerOption& choice) const {
    const ProbedLayer& layer = layers_[position];
    const bool is_calibrated = has_integer_arithmetic(choice.format);
    return {layer.name,
            std::string(name_of(choice.format)),
            options_[position].front().ms,
            choice.ms,
            std::sqrt(choice.squared_error),
            is_calibrated ? layer.spread.least : 0,
            is_calibrated ? layer.spread.most : 0};
  }

  /// Null if every layer would stay in f32.
  std::unique_ptr<SampleRunner> compile(const std::function<Format(size_t layer)>& format_of) {
    graph::LayerFormats formats;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (format_of(i) != Format::F32) formats.emplace(layers_[i].name, layers_[i].in(format_of(i)));
    }
    if (formats.empty()) return nullptr;
    return std::make_unique<SampleRunner>(model_.with_decisions({.formats = std::move(formats)}), compiler_);
  }

  measure::PairedTimer time_beside_exact(SampleRunner& other, const Parts& parts_of) {
    const NamedArrays& sample = own_.inputs.front();
    return time_in_turns(exact_.bind(sample), other.bind(sample), parts_of, kLeastRounds, kTimingSeconds);
  }

  /// A call without a layer counts toward the next that has one, since that is what it rounds for.
  [[nodiscard]] std::vector<double> times_by_layer(const graph::Plan& plan,
                                                   std::span<const double> calls) const {
    std::vector<double> times(layers_.size(), std::numeric_limits<float>::min());
    double waiting = 0;
    for (size_t call = 0; call < calls.size(); ++call) {
      waiting += calls[call];
      std::vector<double> shares;
      shares.reserve(layers_.size());
      for (const ProbedLayer& layer : layers_)
        shares.push_back(
            std::ranges::count(plan.calls[call].nodes, layer.node) > 0 ? layer.weights * layer.reuse : 0);
      const double total = std::reduce(shares.begin(), shares.end());
      if (total == 0) continue;
      for (size_t i = 0; i < times.size(); ++i) times[i] += waiting * shares[i] / total;
      waiting = 0;
    }
    return times;
  }

  /// Times the whole network once in each format, so that every layer runs among its neighbours.
  void time_options() {
    options_.assign(layers_.size(), {LayerOption()});
    for (const Format format : formats_for(compiler_.target())) {
      const auto may_have = [&](size_t i) {
        const bool only_narrows = format == Format::F16Weights || format == Format::I8Weights;
        // The estimates are rough, but not so rough that a layer could use many times the tolerance.
        constexpr double kHopeless = 3;
        return layers_[i].squared_error(format) < std::pow(kHopeless * tolerance_, 2) &&
               (!only_narrows || layers_[i].reuse <= kMostReuseOfNarrowWeights);
      };
      const std::unique_ptr<SampleRunner> model =
          compile([&](size_t i) { return may_have(i) ? format : Format::F32; });
      if (!model) continue;
      const measure::PairedTimer timer =
          time_beside_exact(*model, std::bind_front(&PrecisionSearch::times_by_layer, this));
      for (size_t i = 0; i < layers_.size(); ++i) {
        double& exact_ms = options_[i].front().ms;
        if (exact_ms == 0) exact_ms = timer.incumbent_time(i);
        if (!may_have(i)) continue;
        // Layers that are alike share their timings, which are noisy one by one.
        constexpr double kLargestSpread = 0.15;
        std::vector<double> ratios;
        for (size_t other = 0; other < layers_.size(); ++other) {
          if (may_have(other) && layers_[other].weights == layers_[i].weights &&
              layers_[other].reuse == layers_[i].reuse &&
              std::abs(std::log(timer.incumbent_time(other) / timer.incumbent_time(i))) <= kLargestSpread)
            ratios.push_back(timer.candidate_time(other) / timer.incumbent_time(other));
        }
        options_[i].push_back(
            {format, exact_ms * median(std::move(ratios)), layers_[i].squared_error(format)});
      }
    }
    if (options_.front().front().ms > 0) return;
    // No format was worth timing, but the report still shows what each layer takes.
    const measure::PairedTimer timer =
        time_beside_exact(exact_, std::bind_front(&PrecisionSearch::times_by_layer, this));
    for (size_t i = 0; i < layers_.size(); ++i) options_[i].front().ms = timer.incumbent_time(i);
  }

  /// Corrects the budget by the error that whole networks turn out to have.
  std::optional<Fit> fitted() {
    std::optional<Fit> best;
    double budget = std::pow(kAim * tolerance_, 2);
    // The least budget that is known to be too large.
    double too_much = std::numeric_limits<double>::infinity();
    for (int round = 0; round < kMostFits; ++round) {
      Fit fit{spend(budget, options_)};
      if (best && fit.sum(&LayerOption::ms) * kLeastGainOfRefit >= best->sum(&LayerOption::ms)) break;
      fit.model = compile([&](size_t i) { return fit.choices[i].format; });
      if (!fit.model) break;
      fit.error = own_.error_of(*fit.model);
      constexpr double kLargestCorrection = 16;
      const double correction =
          std::clamp(std::pow(kAim * tolerance_ / fit.error, 2), 1 / kLargestCorrection, kLargestCorrection);
      if (fit.error > kMostOnSamples * tolerance_) {
        too_much = fit.sum(&LayerOption::squared_error);
        budget = std::max(correction * too_much,
                          best ? std::sqrt(best->sum(&LayerOption::squared_error) * too_much) : 0);
        continue;
      }
      best = std::move(fit);
      if (best->error >= kLeastWorthKeeping * tolerance_) break;
      budget = std::min(correction * budget, std::sqrt(budget * too_much));
    }
    return best;
  }

  /// A sample that was held back and fails the check joins the others, for the next fit.
  void learn_from(const Examples& failed) {
    widen_ranges(layers_, model_, compiler_, failed.inputs);
    for (size_t i = 0; i < layers_.size(); ++i) {
      for (LayerOption& option : options_[i]) option.squared_error = layers_[i].squared_error(option.format);
    }
    std::ranges::copy(failed.inputs, std::back_inserter(own_.inputs));
    std::ranges::copy(failed.outputs, std::back_inserter(own_.outputs));
  }

  std::optional<Fit> checked_fit() {
    for (int check = 0; check < kMostChecks; ++check) {
      std::optional<Fit> fit = fitted();
      if (!fit) break;
      Examples passed;
      Examples failed;
      for (size_t i = 0; i < held_back_.inputs.size(); ++i) {
        const double error = relative_error(fit->model->run(held_back_.inputs[i]), held_back_.outputs[i]);
        fit->error = std::max(fit->error, error);
        Examples& verdict = error <= kMostOnSamples * tolerance_ ? passed : failed;
        verdict.inputs.push_back(held_back_.inputs[i]);
        verdict.outputs.push_back(held_back_.outputs[i]);
      }
      if (failed.inputs.empty()) return fit;
      held_back_ = std::move(passed);
      learn_from(failed);
    }
    return std::nullopt;
  }

  const model::Model& model_;
  double tolerance_;
  engine::SessionCompiler compiler_;
  SampleRunner exact_;
  Examples own_;
  Examples held_back_;
  std::vector<ProbedLayer> layers_;
  /// For each layer. The first is f32.
  std::vector<std::vector<LayerOption>> options_;
};

}  // namespace

loopwright::TunedPrecision search_precision(const model::Model& model, const Options& options,
                                            std::vector<NamedArrays> samples,
                                            std::vector<std::string>& warnings) {
  loopwright::TunedPrecision result{.tolerance = options.tolerance.value_or(0)};
  PrecisionSearch search(model, options, result.tolerance);
  search.add_samples(std::move(samples), warnings);
  const bool holds_any_back = search.holds_any_back();
  if (const std::string_view reason = search.search(result); !reason.empty()) {
    warnings.push_back(fmt::format("the model stays in f32: {}", reason));
  } else if (!holds_any_back) {
    warnings.emplace_back("with one sample, none could be held back to check the error on: give more");
  }
  return result;
}

}  // namespace lw::tuning
