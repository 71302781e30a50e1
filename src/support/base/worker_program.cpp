#include "support/base/worker_program.h"

#include <dlfcn.h>

#include "support/base/error.h"

namespace lw::inline base {

std::filesystem::path library_file() {
  static const char inside_this_library = 0;
  Dl_info library{};
  invariant(dladdr(&inside_this_library, &library) != 0, "the library cannot find its own file");
  std::error_code ignored;
  return std::filesystem::weakly_canonical(library.dli_fname, ignored);
}

std::filesystem::path worker_program() {
  std::filesystem::path program = library_folder() / "loopwright-worker";
  std::error_code ignored;
  if (!std::filesystem::exists(program, ignored)) {
    fail("tuning needs the program {}, which belongs beside the library", program.string());
  }
  return program;
}

}  // namespace lw::inline base
