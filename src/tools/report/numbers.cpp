#include "tools/report/numbers.h"

#include <fmt/core.h>

#include <cmath>

namespace lw::report {
namespace {

std::string grouped(std::int64_t value) {
  if (value < 1000) return std::to_string(value);
  return fmt::format("{},{:03}", grouped(value / 1000), value % 1000);
}

}  // namespace

std::string number_text(double value) {
  if (value == 0) return "0";
  if (value >= 99.95 && value < 1e15) return grouped(std::llround(value));
  return fmt::format("{:#.3g}", value);
}

std::string time_text(double ms) {
  if (ms < 1) return number_text(ms * 1e3) + " µs";
  if (ms < 1e3) return number_text(ms) + " ms";
  return ms < 120e3 ? number_text(ms / 1e3) + " s" : number_text(ms / 60e3) + " min";
}

std::string count_text(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

}  // namespace lw::report
