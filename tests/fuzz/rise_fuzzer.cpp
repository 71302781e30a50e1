#include <algorithm>
#include <cstdint>

#include "frontend/rewrite/rewriter.h"
#include "support/base/error.h"

namespace {

namespace rise = lw::rise;

std::optional<rise::Source> parse(std::string_view text) {
  try {
    return rise::parse_source(text, "text");
  } catch (const lw::Error& error) {
    const std::string_view message = error.what();
    lw::invariant(
        message.starts_with("text:") && message.ends_with('^') && std::ranges::count(message, '\n') == 2,
        message);
    return std::nullopt;
  }
}

}  // namespace

/// Anything but a result or an Error escapes, and ends the process.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::optional<rise::Source> source = parse({reinterpret_cast<const char*>(data), size});
  if (!source) return 0;
  try {
    rise::kernel_of(*source, source->program, false);
    const std::vector<rise::Saturation> steps = rise::rewrite(*source, source->program, {.nodes = 2000});
    const rise::Term last = steps.empty() ? source->program : steps.back().term.value_or(source->program);
    to_text(last);
    rise::kernel_of(*source, last, true);
  } catch (const lw::Error&) {
    return 0;
  }
  return 0;
}
