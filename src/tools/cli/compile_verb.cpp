#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "loopwright/library.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {

Report compile(const Arguments& arguments) {
  const std::string library = arguments.library_file;
  const loopwright::LibraryResult result =
      loopwright::write_library(arguments.files.front(), library, arguments.options, arguments.library);
  const std::string header = result.header;
  return {.json = json_object({{"library", library},
                               {"header", header},
                               {"prefix", result.prefix},
                               {"weight_bytes", result.weight_bytes},
                               {"workspace_bytes", result.workspace_bytes}}),
          .text = fmt::format("Wrote {} and {}\nCall {}_run with a workspace of {} bytes\n",
                              printable(library), printable(header), result.prefix, result.workspace_bytes)};
}

}  // namespace lw::cli
