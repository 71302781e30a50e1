#include "session/worker.h"

#include <dlfcn.h>

#include "base/error.h"
#include "measure/serve.h"

int loopwright_worker_main() { return lw::serve_measurements(); }

namespace lw {

std::filesystem::path worker_program() {
  static const char inside_this_library = 0;
  Dl_info library{};
  invariant(dladdr(&inside_this_library, &library) != 0, "the library cannot find its own file");
  std::error_code ignored;
  std::filesystem::path program =
      std::filesystem::weakly_canonical(library.dli_fname, ignored).replace_filename("loopwright-worker");
  if (!std::filesystem::exists(program, ignored)) {
    fail("tuning needs the program {}, which belongs beside the library", program.string());
  }
  return program;
}

}  // namespace lw
