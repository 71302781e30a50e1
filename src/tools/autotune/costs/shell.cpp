#include "tools/autotune/costs/shell.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "support/base/descriptor.h"
#include "support/base/spawn.h"
#include "tools/autotune/costs/deadline.h"

namespace loopwright::autotune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kKeptOutputBytes = 2000;

class Pipe {
 public:
  Pipe() : Pipe(open_ends()) {}

  lw::Descriptor reader;
  lw::Descriptor writer;

 private:
  explicit Pipe(std::array<int, 2> ends) : reader(ends[0], "make a pipe"), writer(ends[1], "make a pipe") {}

  static std::array<int, 2> open_ends() {
    std::array<int, 2> ends{};
    return pipe2(ends.data(), O_CLOEXEC) == 0 ? ends : std::array{-1, -1};
  }
};

pid_t start_shell(const std::string& command, lw::Spawn request) {
  request.command = {"/bin/sh", "-c", command};
  pid_t child = 0;
  if (const int error = lw::spawn(request, child)) {
    lw::fail("cannot start /bin/sh: {}", std::generic_category().message(error));
  }
  return child;
}

std::optional<int> reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return status;
}

/// Its leader only waits for a pipe from this process to close, and then kills the group. So the group ends
/// even if this process is killed outright.
class ProcessGroup {
 public:
  ProcessGroup()
      : leader_(start_shell("read line; kill -s KILL 0",
                            {.files = {{lifeline_.reader.number(), STDIN_FILENO}}})) {}
  ~ProcessGroup() {
    kill(-leader_, SIGKILL);
    reap(leader_);
  }

  [[nodiscard]] pid_t id() const { return leader_; }

 private:
  Pipe lifeline_;
  pid_t leader_;
};

/// A running command. A thread of its own notes when it ends, so that nothing else adds to its time.
class Command {
 public:
  Command(const std::string& command, const std::vector<std::string>& variables, int output)
      : child_(start_shell(command, {.files = {{output, STDOUT_FILENO}, {output, STDERR_FILENO}},
                                     .variables = variables,
                                     .group = group_.id()})),
        watcher_([this] { watch(); }) {}
  ~Command() { stop(); }

  /// Becomes readable when the command has ended.
  [[nodiscard]] int end_event() const { return ended_.number(); }
  /// After `stop`.
  [[nodiscard]] Clock::duration wall_time() const { return end_ - start_; }

  /// Kills whatever still runs, and returns the command's status.
  std::optional<int> stop() {
    if (!watcher_.joinable()) return std::nullopt;
    // The command may have made a group of its own, as timeout(1) does.
    for (const pid_t target : {-group_.id(), -child_, child_}) kill(target, SIGKILL);
    watcher_.join();
    return reap(child_);
  }

 private:
  void watch() {
    // Not reaped yet, so that its number stays ours to kill.
    siginfo_t ending{};
    while (waitid(P_PID, child_, &ending, WEXITED | WNOWAIT) < 0 && errno == EINTR) {
    }
    end_ = Clock::now();
    eventfd_write(ended_.number(), 1);
  }

  ProcessGroup group_;
  lw::Descriptor ended_{eventfd(0, EFD_CLOEXEC), "wait for a command"};
  Clock::time_point start_ = Clock::now();
  Clock::time_point end_;
  pid_t child_;
  std::thread watcher_;
};

/// Adds all that a pipe of the usual size holds to `tail`, and drops the start of what grows too long.
void read_tail(int pipe, std::string& tail) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count > 0) tail.append(buffer.data(), count);
  if (tail.size() <= kKeptOutputBytes) return;
  std::size_t cut = tail.size() - kKeptOutputBytes;
  while (cut < tail.size() && (tail[cut] & 0xC0) == 0x80) ++cut;  // Not within a UTF-8 character.
  tail.replace(0, cut, "...");
}

}  // namespace

ShellResult run_shell(const std::string& command, const std::vector<std::string>& variables, Seconds timeout,
                      const InterruptCheck& check_interrupt) {
  const Pipe output;
  fcntl(output.reader.number(), F_SETFL, O_NONBLOCK);
  Command running(command, variables, output.writer.number());
  const Deadline deadline(timeout, check_interrupt);

  ShellResult result;
  std::array<pollfd, 2> watched{
      {{.fd = running.end_event(), .events = POLLIN}, {.fd = output.reader.number(), .events = POLLIN}}};
  bool ended = false;
  do {
    poll(watched.data(), watched.size(), static_cast<int>(deadline.next_slice().count()));
    ended = watched[0].revents != 0;
    read_tail(output.reader.number(), result.output);
  } while (!ended && deadline.left() > Seconds(0));

  const std::optional<int> status = running.stop();
  if (!status) lw::fail("cannot learn how a command ended, since this process ignores SIGCHLD");
  if (ended) result.status = status;
  result.wall_time = running.wall_time();
  return result;
}

}  // namespace loopwright::autotune
