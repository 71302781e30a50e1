#include "session/export/toolchain.h"

#include <sys/wait.h>

#include <fstream>

#include "support/base/descriptor.h"
#include "support/base/spawn.h"

namespace lw::exporter {

namespace fs = std::filesystem;

BuildFolder::BuildFolder(std::string c_compiler) : c_compiler_(std::move(c_compiler)) {
  std::error_code error;
  std::string name = fs::absolute(fs::temp_directory_path(error) / "loopwright-XXXXXX");
  if (error || mkdtemp(name.data()) == nullptr)
    fail("cannot make a temporary folder: {}",
         error ? error.message() : std::generic_category().message(errno));
  folder_ = name;
}

BuildFolder::~BuildFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void BuildFolder::write(const std::string& name, std::string_view contents) const {
  fs::create_directories(path(name).parent_path());
  std::ofstream stream(path(name), std::ios::binary);
  if (!(stream << contents).flush())
    fail("cannot write {}: {}", path(name).string(), std::generic_category().message(errno));
}

std::string BuildFolder::run_compiler(const std::vector<std::string>& arguments) const {
  constexpr int kNotFound = 127;
  const Descriptor log(open(path("log").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                       "write the compiler's log");
  // `env` searches the path. The assembler looks in the current folder first, so that must be the
  // build_folder.
  const fs::path program =
      fs::path(c_compiler_).has_parent_path() ? fs::absolute(c_compiler_) : fs::path(c_compiler_);
  Spawn request{.command = {"/usr/bin/env", "-C", folder_, "--", program},
                .files = {{log.number(), STDOUT_FILENO}, {log.number(), STDERR_FILENO}}};
  request.command.insert(request.command.end(), arguments.begin(), arguments.end());
  pid_t child = 0;
  if (const int error = spawn(request, child); error != 0)
    fail("cannot start {}: {}", c_compiler_, std::generic_category().message(error));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string said;
  std::ifstream lines(path("log"));
  for (std::string line; std::getline(lines, line);) said += line + " ";
  if (status == 0) return said;
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNotFound)
    fail("a library needs the C compiler {}, which was not found: install it, or name another with --cc",
         c_compiler_);
  fail("{} ended with {}: {:.600}", c_compiler_, describe_ending(status), said);
}

void BuildFolder::deliver(const std::string& name, const fs::path& destination) const {
  const fs::path unfinished = fmt::format("{}.{}.tmp", destination.string(), gettid());
  std::error_code error;
  if (destination.has_parent_path()) fs::create_directories(destination.parent_path(), error);
  if (!error) fs::copy_file(path(name), unfinished, error);
  if (!error) fs::rename(unfinished, destination, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(unfinished, ignored);
  fail("cannot write {}: {}", destination.string(), error.message());
}

}  // namespace lw::exporter
