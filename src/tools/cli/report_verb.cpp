#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "loopwright/report.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {

Report write_report(const Arguments& arguments) {
  const std::string file = arguments.report_file;
  const loopwright::ReportResult result =
      loopwright::write_report(arguments.files.front(), file, arguments.options);
  const std::string tuning =
      result.trials == 0
          ? "not tuned"
          : fmt::format("an estimated speed-up of {:.2f} from {} trials", result.speedup, result.trials);
  return {.json = json_object({{"file", file},
                               {"latency_ms", result.latency_ms},
                               {"speedup", result.speedup},
                               {"trials", result.trials}}),
          .text = fmt::format("Wrote {}\nLatency: {}, {}\n", printable(file),
                              milliseconds_text(result.latency_ms), tuning)};
}

}  // namespace lw::cli
