#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace lw::inline base {

struct Spawn {
  struct File {
    int here;
    int in_child;
  };

  /// The program's path, then its arguments.
  std::vector<std::string> command;
  /// Handed over in this order. The child also inherits standard error. Its standard input and output are
  /// otherwise /dev/null, since the parent's may be its data and its result.
  std::vector<File> files;
  /// NAME=value, each over any inherited variable of its name.
  std::vector<std::string> variables;
  /// The process group to join, or 0 for a new one. Either way a terminal's Ctrl-C does not reach the child.
  pid_t group = 0;
};

/// Returns 0 or an error number. Spawned, not forked: the parent may have threads and gigabytes.
int spawn(const Spawn& request, pid_t& child);

/// What a status from waitpid means: "exit status 3", "Segmentation fault".
std::string describe_ending(int status);

}  // namespace lw::inline base
