#include "support/base/error.h"

namespace lw::inline base {

void internal_error(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  throw InternalError(
      fmt::format("internal error at {}:{}: {}", path.substr(path.rfind('/') + 1), where.line(), what));
}

}  // namespace lw::inline base
