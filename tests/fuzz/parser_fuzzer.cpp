#include <algorithm>
#include <cstdint>

#include "frontend/lang/kernel_sizes.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace {

/// Anything but a result or a well-formed Error escapes, and ends the process.
template <typename Parse>
void accept_or_refuse(Parse parse) {
  try {
    parse();
  } catch (const lw::Error& error) {
    const std::string_view message = error.what();
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
    lw::invariant(message.starts_with("text:") && message.ends_with('^') &&
                      std::ranges::count(message, '\n') == 2 && std::ranges::none_of(message, is_control),
                  message);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  accept_or_refuse([&] {
    const lw::lang::KernelSizes sizes(text, "text", {}, [](const std::string&) { return true; });
    lw::lang::GivenSizes open = sizes.example();
    lw::lang::parse_arguments(text, "text", open);
    size_t slot = 0;
    for (auto& [name, size] : open) size = lw::open_size(slot++ % lw::kMaxOpenSizes, 1, 1000, 64);
    lw::lang::parse_open_kernel(text, "text", open);
  });
  accept_or_refuse([&] { lw::lang::parse_schedule(text, "text"); });
  accept_or_refuse([&] { lw::lang::parse_kernel(text, "text"); });
  return 0;
}
