#include "support/base/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <string_view>

namespace lw::inline base {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& variables) {
  std::vector<std::string> all = variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const auto overrides = [&](std::string_view variable) {
      return inherited.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::ranges::none_of(variables, overrides)) all.emplace_back(inherited);
  }
  return all;
}

}  // namespace

int spawn(const Spawn& request, pid_t& child) {
  const std::vector<std::string> environment = environment_with(request.variables);
  const std::vector<char*> variables = pointers_to(environment);
  const std::vector<char*> arguments = pointers_to(request.command);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  int highest = STDERR_FILENO;
  for (const Spawn::File& file : request.files) {
    posix_spawn_file_actions_adddup2(&files, file.here, file.in_child);
    highest = std::max(highest, file.in_child);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, highest + 1);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO}) {
    if (std::ranges::count(request.files, standard, &Spawn::File::in_child) > 0) continue;
    posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // Python ignores SIGPIPE, and a child would inherit that.
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, request.group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error =
      posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

std::string describe_ending(int status) {
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  const char* description = sigdescr_np(WTERMSIG(status));
  return description != nullptr ? description : fmt::format("signal {}", WTERMSIG(status));
}

}  // namespace lw::inline base
