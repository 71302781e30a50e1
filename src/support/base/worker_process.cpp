#include "support/base/worker_process.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <system_error>
#include <thread>

#include "support/base/error.h"
#include "support/base/spawn.h"
#include "support/base/worker_memory.h"

namespace lw::inline base {
namespace {

/// Where the child finds its socket.
constexpr int kChildSocket = 3;
/// Starts the child's last argument. The child cannot find its parent out for itself: `getppid` is wrong if
/// the parent has died already, and SO_PEERCRED is wrong in some sandboxes.
constexpr std::string_view kParentOption = "--parent=";

/// 0 if the arguments do not name one.
pid_t parent_in(std::span<char* const> arguments) {
  const std::string_view last = arguments.empty() ? "" : arguments.back();
  pid_t parent = 0;
  if (last.starts_with(kParentOption))
    std::from_chars(last.data() + kParentOption.size(), last.data() + last.size(), parent);
  return parent;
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

WorkerProcess::WorkerProcess(const std::filesystem::path& program, std::vector<std::string> arguments,
                             const WorkerMemory* memory)
    : command_(std::move(arguments)), memory_(memory) {
  command_.insert(command_.begin(), program.string());
}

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
  return describe_ending(status);
}

Channel& WorkerProcess::start() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    fail("cannot start the worker {}: {}", command_[0], std::generic_category().message(errno));
  }
  Spawn request{.command = command_, .files = {{sockets[1], kChildSocket}}};
  request.command.push_back(fmt::format("{}{}", kParentOption, getpid()));
  if (memory_ != nullptr) request.files.push_back({memory_->descriptor(), WorkerMemory::kChildDescriptor});
  const int error = spawn(request, child_);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    fail("cannot start the worker {}: {}", command_[0], std::generic_category().message(error));
  }
  return channel_.emplace(sockets[0]);
}

Channel connect_to_parent(std::span<char* const> arguments) {
  const pid_t parent = parent_in(arguments);
  if (parent <= 0) fail("this program is a worker that Loopwright starts by itself");
  // A worker is expected to crash now and then.
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::thread(exit_with, parent).detach();
  // A copy, so that the parent sees the socket close only when this process has its exit status.
  return Channel(dup(kChildSocket));
}

}  // namespace lw::inline base
