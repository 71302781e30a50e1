#include "tools/report/page.h"

#include <algorithm>
#include <functional>

#include "tools/report/charts.h"
#include "tools/report/kernel_lists.h"
#include "tools/report/numbers.h"
#include "tools/report/style.h"

namespace lw::report {
namespace {

bool has_kind(const Findings& findings, ScheduleKind kind) {
  return std::ranges::count(findings.kernels, kind, &KernelFindings::kind) > 0;
}

Markup figure(std::string_view name, std::string_view value, std::string_view remark) {
  return markup("<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>\n", name, value, remark);
}

Markup section(std::string_view title, const Markup& body) {
  return markup("<section>\n<h2>{}</h2>\n{}</section>\n", title, body);
}

Markup legend(const Findings& findings, bool with_savings) {
  if (!has_kind(findings, ScheduleKind::Tuned)) return {};
  return markup(
      R"(<p class="legend"><span class="tuned">tuned</span> <span class="untuned">not tuned</span> {}</p>)",
      with_savings ? markup(R"(<span class="saved">saved by tuning</span>)") : Markup{});
}

Markup summary(const Findings& findings) {
  int64_t calls = 0;
  for (const KernelFindings& kernel : findings.kernels) calls += kernel.calls;
  const int64_t tuned = std::ranges::count(findings.kernels, ScheduleKind::Tuned, &KernelFindings::kind);

  Markup figures = figure("Latency", time_text(findings.latency_ms), "median, measured now");
  figures +=
      findings.curve.empty()
          ? figure("Gain", "–", "not tuned")
          : figure("Gain", fmt::format("{:.2f}×", findings.gain()),
                   fmt::format("estimated, from {}", time_text(findings.latency_ms * findings.gain())));
  figures += figure("Trials", std::to_string(findings.trials()),
                    findings.curve.empty()
                        ? "none recorded"
                        : fmt::format("in {}; {} failed", time_text(1e3 * findings.curve.back().seconds),
                                      findings.failed_trials));
  figures += figure("Kernels", std::to_string(findings.kernels.size()),
                    fmt::format("{} tuned; {} a run", tuned, count_text(calls, "call")));
  return markup("<header>\n<h1><bdi>{}</bdi></h1>\n<p>{} · {} · Loopwright {}</p>\n<dl>{}</dl>\n</header>\n",
                findings.model, findings.target, count_text(findings.threads, "thread"), findings.version,
                figures);
}

/// A median leaves out the pauses that hit a kernel now and then, but not those that hit every run.
Markup disturbance(const Findings& findings) {
  constexpr double kLeastShare = 0.75;
  double kernels_ms = 0;
  for (const KernelFindings& kernel : findings.kernels) kernels_ms += kernel.latency_ms;
  if (kernels_ms >= kLeastShare * findings.latency_ms) return {};
  return markup(R"(<p class="empty">The kernels' times add up to only {}, so other work probably disturbed the
measurement. Make the report again on a quiet machine.</p>)",
                time_text(kernels_ms));
}

Markup how_to_tune(const Findings& findings) {
  if (has_kind(findings, ScheduleKind::Fixed)) {
    return markup(
        R"(<p class="empty">This kernel has a schedule without holes, so there is nothing to tune. Remove
the schedule, or make a number a hole, as in <code>hole T in 1..64</code>.</p>)");
  }
  return markup(
      R"(<p class="empty">The database has no trials of this model for this machine and {}.{} To get some, run
<code>loopwright tune MODEL --time 1m</code> with the same <code>--db</code>, <code>--threads</code> and shapes as
this report.</p>)",
      count_text(findings.threads, "thread"),
      findings.tuned_elsewhere ? " It has some for another target or number of threads." : "");
}

Markup tuning(const Findings& findings) {
  if (findings.curve.empty()) return how_to_tune(findings);
  const bool rises = !std::ranges::is_sorted(findings.curve, std::greater{}, &CurvePoint::latency_ms);
  return markup(
      R"({}<p>The model's latency with the best schedules so far: each kernel's time now, scaled by the gains in
its records. The time between runs of the tuner is left out.{}</p>)",
      curve_charts(findings.curve),
      rises ? " A step up is a winner that was withdrawn, as slower in the whole network, or that an earlier "
              "version found."
            : "");
}

Markup times(const Findings& findings) {
  return markup(
      R"({}{}<p>Times are medians inside whole runs, summed over a kernel's calls. A gain is over the default
schedule, or a template's first point, as the tuner measured it.</p>)",
      legend(findings, true), time_table(findings));
}

Markup layer_formats(const loopwright::TunedPrecision& precision) {
  Markup figures =
      figure("Speed-up", fmt::format("{:.2f}×", precision.speedup), "over f32, when it was tuned");
  figures += figure("Error", fmt::format("{:.2g}", precision.error),
                    fmt::format("on the samples; the tolerance was {:g}", precision.tolerance));
  Markup rows;
  for (size_t number = 0; const loopwright::LayerPrecision& layer : precision.layers) {
    rows +=
        markup("<tr><td>{}</td><td><bdi>{}</bdi></td><td>{}</td><td>{}</td><td>{}</td><td>{:.1e}</td></tr>\n",
               ++number, layer.name, layer.format, time_text(layer.f32_ms), time_text(layer.ms), layer.error);
  }
  return markup(
      R"(<dl>{}</dl><table><thead><tr><th>#</th><th>Layer</th><th>Format</th><th>In f32</th><th>Time</th>
<th>Error</th></tr></thead><tbody>{}</tbody></table>
<p>A layer's time includes the pointwise work before it. Its error is an estimate of what it alone adds to the outputs'
relative error. The squares of these add up.</p>)",
      figures, rows);
}

Markup roofline(const Findings& findings) {
  const int64_t left_out =
      std::ssize(findings.kernels) - std::ranges::count_if(findings.kernels, is_on_roofline);
  return markup(R"({}<div class="tall">{}</div>
<p>Larger dots take more time, and numbers are those of the table. Intensity is a kernel's floating-point operations
over the bytes of its arguments, each counted once. A kernel whose data stay in a cache can lie above the sloping
roof.{}</p>
<p>Both roofs were measured for this report on {}, as the fastest run of a small compiled kernel: fp32 multiply-adds
on a register tile, and a sum over {} MiB of memory.</p>)",
                legend(findings, false), roofline_chart(findings.kernels, findings.roofs),
                left_out == 0
                    ? ""
                    : fmt::format(" Not shown: {} without such operations.", count_text(left_out, "kernel")),
                count_text(findings.threads, "thread"), findings.roofs.bytes_read >> 20);
}

Markup predicted(const Findings& findings) {
  if (!findings.predictions) {
    return markup(R"(<p class="empty">There are too few timed trials for the cost model to learn from.</p>)");
  }
  const Predictions& predictions = *findings.predictions;
  Markup figures = figure("Pairwise accuracy", fmt::format("{:.0f}%", 100 * predictions.pairwise_accuracy),
                          "of pairs of one kernel's trials are in order; chance is 50%");
  figures += figure("R²", fmt::format("{:.2f}", predictions.r_squared), "of the variance is explained");
  figures += figure("RMSE", fmt::format("{:.3f}", predictions.rmse), "as a share of the best speed");
  return markup(R"(<div class="pair tall">{}<dl>{}</dl></div>
<p>Records hold no predictions, so the cost model was trained anew on {} of the {}, dealt into {} folds. Each dot was
predicted by a model that had seen only the other folds.</p>)",
                prediction_chart(predictions), figures, predictions.trials.size(),
                count_text(findings.trials(), "trial"), predictions.folds);
}

}  // namespace

std::string page(const Findings& findings) {
  Markup body = summary(findings);
  if (findings.kernels.empty()) {
    body += markup(R"(<p class="empty">The model computes nothing at run time.</p>)");
  } else {
    body += disturbance(findings);
    if (findings.precision) body += section("Precision", layer_formats(*findings.precision));
    body += section("Tuning curve", tuning(findings));
    body += section("Time per kernel", times(findings));
    body += section("Roofline", roofline(findings));
    body += section("Predicted against measured", predicted(findings));
    body += section("Schedules", schedule_list(findings));
  }
  return markup(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<title>{} · Loopwright report</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                findings.model, Markup{std::string(kStyle)}, body)
      .source;
}

}  // namespace lw::report
