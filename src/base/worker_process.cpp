#include "base/worker_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace lw {
namespace {

/// Where the child finds its socket.
constexpr int kChildSocket = 3;

/// Returns 0 or an error number. Spawned, not forked: the parent may have threads and gigabytes.
int spawn(std::string program, int socket, pid_t& child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kChildSocket);
  posix_spawn_file_actions_addclosefrom_np(&files, kChildSocket + 1);
  // The parent's standard output may be its result, so the child must not add to it.
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  const std::array<char*, 2> arguments{program.data(), nullptr};
  const int error = posix_spawn(&child, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/// The socket's closing is the quick sign, but a fork of the parent can keep it open. PR_SET_PDEATHSIG
/// would not do: it fires when the spawning thread ends, though its process lives on.
[[noreturn]] void exit_with(pid_t parent) {
  constexpr int kCheckMilliseconds = 250;
  pollfd watch{.fd = kChildSocket, .events = POLLRDHUP};
  while (getppid() == parent && poll(&watch, 1, kCheckMilliseconds) <= 0) {
  }
  _exit(0);
}

}  // namespace

WorkerProcess::~WorkerProcess() { stop(); }

void WorkerProcess::send(const Message& message) { (channel_ ? *channel_ : start()).send(message); }

std::optional<Message> WorkerProcess::receive(std::chrono::milliseconds wait) {
  return channel_ ? channel_->receive(wait) : std::nullopt;
}

std::string WorkerProcess::stop() {
  if (!channel_) return "not started";
  // A child that is already on its way out keeps its own status.
  kill(child_, SIGKILL);
  int status = 0;
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
  }
  channel_.reset();
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  const char* description = sigdescr_np(WTERMSIG(status));
  return description != nullptr ? description : fmt::format("signal {}", WTERMSIG(status));
}

Channel& WorkerProcess::start() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    fail("cannot start the worker {}: {}", program_.string(), std::generic_category().message(errno));
  }
  const int error = spawn(program_.string(), sockets[1], child_);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    fail("cannot start the worker {}: {}", program_.string(), std::generic_category().message(error));
  }
  return channel_.emplace(sockets[0]);
}

Channel connect_to_parent() {
  // The socket remembers who made it, even if that process has died already.
  ucred parent{};
  socklen_t size = sizeof parent;
  if (getsockopt(kChildSocket, SOL_SOCKET, SO_PEERCRED, &parent, &size) != 0) {
    fail("this program is a worker that Loopwright starts by itself");
  }
  // A worker is expected to crash now and then.
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::thread(exit_with, parent.pid).detach();
  // A copy, so that the parent sees the socket close only when this process has its exit status.
  return Channel(dup(kChildSocket));
}

}  // namespace lw
