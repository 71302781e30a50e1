// Adds a derivation rule for recurrences whose columns are independent, which the built-in rules leave as
// serial, scalar loops: add_rule examples/column_sums.lw
#include <loopwright/session.h>
#include <loopwright/tune.h>

#include <algorithm>
#include <iostream>
#include <sstream>

namespace {

using loopwright::StageInfo;

/// Gives each thread strips of columns, which it runs down a few vectors at a time.
std::vector<std::string> scan_columns(const StageInfo& stage) {
  if (!stage.is_recurrence || stage.spatial_loops.size() != 2) return {};
  const StageInfo::Loop& rows = stage.spatial_loops[0];
  const StageInfo::Loop& columns = stage.spatial_loops[1];
  const auto crosses_columns = [&](const StageInfo::Read& read) {
    return read.is_own && read.indices.back() != columns.axis;
  };
  if (std::ranges::any_of(stage.reads, crosses_columns)) return {};

  const std::string strip = columns.name + ".strip";
  const std::string step = columns.name + ".step";
  const std::string lane = columns.name + ".lane";
  const std::string width = "vectors * " + std::to_string(stage.lanes);
  std::ostringstream text;
  text << "hole vectors in {2, 1, 4}\n"
       << "hole strips in {" << stage.threads << ", 1, " << 4 * stage.threads << "}\n"
       << "split " << columns.name << " by " << width << " into " << step << ", " << lane << '\n'
       << "split " << step << " by " << columns.extent - 1 << " / (strips * " << width << ") + 1 into "
       << strip << ", " << step << '\n'
       << "reorder " << strip << ", " << rows.name << ", " << step << ", " << lane << '\n'
       << "vectorize " << lane << '\n'
       << "parallel " << strip << " when strips > 1\n";
  return {text.str()};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: add_rule column_sums.lw\n";
    return 2;
  }
  try {
    const loopwright::TuneResult result =
        loopwright::tune({argv[1]}, {}, {.trials = 8, .rules = {{"scan columns", scan_columns}}});
    std::cout << result.latency_ms_before << " ms before, " << result.latency_ms_after << " ms after\n";
    for (const loopwright::RuleResult& rule : result.rules) {
      std::cout << rule.name << ": " << rule.sketches << " sketch, " << rule.trials << " trials, "
                << rule.failed_trials << " failed\n";
    }

    // The winner is in the database as schedule text, so a session needs no rule.
    loopwright::Array ones(loopwright::DType::F32, {256, 1024});
    std::fill_n(ones.data<float>(), ones.size(), 1.0F);
    const loopwright::Array sums = loopwright::Session(argv[1]).run({{"X", ones}}).front();
    std::cout << "S[255, 1023] = " << sums.data<float>()[sums.size() - 1] << '\n';
  } catch (const loopwright::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
