#include "tools/report/kernel_lists.h"

#include <algorithm>
#include <functional>

#include "tools/report/charts.h"
#include "tools/report/numbers.h"

namespace lw::report {
namespace {

constexpr size_t kUnfolded = 15;
constexpr size_t kMostNodesNamed = 12;

std::string_view name_of(ScheduleKind kind) {
  if (kind == ScheduleKind::Tuned) return "tuned";
  return kind == ScheduleKind::Default ? "default" : "written";
}

std::string gain_text(const KernelFindings& kernel) {
  return kernel.kind == ScheduleKind::Tuned ? fmt::format("{:.2f}×", kernel.gain)
                                            : std::string(name_of(kernel.kind));
}

/// `list` draws the kernels from its first argument to before its second.
Markup folded(const std::vector<KernelFindings>& kernels, const std::function<Markup(size_t, size_t)>& list) {
  if (kernels.size() <= kUnfolded + kUnfolded / 3) return list(0, kernels.size());
  double rest_ms = 0;
  for (size_t i = kUnfolded; i < kernels.size(); ++i) rest_ms += kernels[i].latency_ms;
  return markup("{}<details class=\"rest\"><summary>{} more kernels, {} in all</summary>{}</details>\n",
                list(0, kUnfolded), kernels.size() - kUnfolded, time_text(rest_ms),
                list(kUnfolded, kernels.size()));
}

Markup bar(const KernelFindings& kernel, double longest_ms) {
  const double percent = longest_ms > 0 ? 100 * kernel.latency_ms / longest_ms : 0;
  const bool is_tuned = kernel.kind == ScheduleKind::Tuned;
  const Markup before =
      is_tuned ? markup(R"(<rect class="saved" width="{:.2f}%" height="100%"/>)", percent * kernel.gain)
               : Markup{};
  return markup(
      R"(<svg class="bar" aria-hidden="true">{}<rect class="{}" width="{:.2f}%" height="100%"/></svg>)",
      before, is_tuned ? "tuned" : "untuned", percent);
}

Markup node_names(const std::vector<std::string>& nodes) {
  if (nodes.empty()) return {};
  Markup names;
  for (size_t i = 0; i < std::min(nodes.size(), kMostNodesNamed); ++i) {
    names += markup("{}<bdi>{}</bdi>", i == 0 ? "" : ", ", nodes[i]);
  }
  if (nodes.size() > kMostNodesNamed) names += markup(" and {} more", nodes.size() - kMostNodesNamed);
  return markup("<p>Nodes: {}</p>", names);
}

}  // namespace

Markup time_table(const Findings& findings) {
  double total_ms = 0;
  double longest_ms = 0;
  for (const KernelFindings& kernel : findings.kernels) {
    total_ms += kernel.latency_ms;
    longest_ms = std::max(longest_ms, kernel.latency_ms * std::max(1.0, kernel.gain));
  }
  return folded(findings.kernels, [&](size_t first, size_t end) {
    Markup rows;
    for (size_t i = first; i < end; ++i) {
      const KernelFindings& kernel = findings.kernels[i];
      const bool has_speed = is_on_roofline(kernel);
      rows += markup(R"(<tr><td>{0}</td><td><a href="#kernel-{0}"><bdi>{1}</bdi></a>{2}</td><td>{3}</td>)",
                     i + 1, kernel.name, bar(kernel, longest_ms), time_text(kernel.latency_ms));
      rows += markup(R"(<td class="wide">{:.1f}%</td><td>{}</td><td>{}</td><td class="wide">{}</td>)",
                     total_ms > 0 ? 100 * kernel.latency_ms / total_ms : 0, kernel.calls, gain_text(kernel),
                     has_speed ? number_text(gflops_of(kernel)) : "–");
      rows += markup("<td class=\"wide\">{}</td></tr>\n",
                     has_speed
                         ? fmt::format("{:.0f}%", 100 * gflops_of(kernel) / roof_over(kernel, findings.roofs))
                         : "–");
    }
    return markup(R"(<table><thead><tr><th>#</th><th>Kernel</th><th>Time</th><th class="wide">Share</th>
<th>Calls</th><th>Gain</th><th class="wide">GFLOP/s</th><th class="wide">Of roof</th></tr></thead>
<tbody>{}</tbody></table>)",
                  rows);
  });
}

Markup schedule_list(const Findings& findings) {
  return folded(findings.kernels, [&](size_t first, size_t end) {
    Markup list;
    for (size_t i = first; i < end; ++i) {
      const KernelFindings& kernel = findings.kernels[i];
      list += markup(
          R"(<details class="kernel"{0}><summary>{1}. <bdi>{2}</bdi> <small>{3} · {4}</small></summary>
<div id="kernel-{1}">{5}<pre class="computation">{6}</pre><pre class="schedule">{7}</pre></div></details>
)",
          findings.kernels.size() == 1 ? Markup{R"( open="")"} : Markup{}, i + 1, kernel.name,
          gain_text(kernel), count_text(kernel.trials, "trial"), node_names(kernel.nodes), kernel.computation,
          kernel.schedule.empty() ? "# No steps: the loops run as written." : kernel.schedule);
    }
    return list;
  });
}

}  // namespace lw::report
