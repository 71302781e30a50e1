#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/base/worker_channel.h"

namespace lw::inline base {

class WorkerMemory;

/// A child program that exchanges messages with this one, and can be stopped and started again.
/// It has a process group of its own, so a terminal's Ctrl-C does not reach it.
class WorkerProcess {
 public:
  /// `program` gets `arguments`, then this process's id, and calls `connect_to_parent`. Any `memory` must
  /// outlive this object.
  explicit WorkerProcess(const std::filesystem::path& program, std::vector<std::string> arguments = {},
                         const WorkerMemory* memory = nullptr);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Starts the child if there is none. Never blocks.
  void send(const Message& message);
  /// Nothing if no message comes within `wait`, or the child has gone.
  std::optional<Message> receive(std::chrono::milliseconds wait);
  /// Whether `receive` has found that the child is gone.
  [[nodiscard]] bool has_ended() const { return channel_ && channel_->closed(); }
  /// Kills the child if it still runs, and says how it ended: "exit status 3", "Segmentation fault".
  std::string stop();

 private:
  Channel& start();

  std::vector<std::string> command_;
  const WorkerMemory* memory_;
  pid_t child_ = 0;
  std::optional<Channel> channel_;
};

/// The child's end. `arguments` are those of `main`. From this call on, the process ends as soon as its
/// parent does, even if it hangs.
Channel connect_to_parent(std::span<char* const> arguments);

}  // namespace lw::inline base
