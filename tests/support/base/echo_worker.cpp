// Sends every message back, apart from a few commands.

#include <unistd.h>

#include <cstdlib>

#include "support/base/worker_process.h"

int main(int argc, char** argv) {
  lw::Channel parent = lw::connect_to_parent({argv, argv + argc});
  while (const std::optional<lw::Message> message = parent.receive(std::chrono::hours(1))) {
    const std::string command = message->empty() ? "" : message->front();
    if (command == "crash") std::abort();
    if (command == "exit") return 3;
    if (command == "last argument") {
      parent.send({argv[argc - 1]});
      continue;
    }
    parent.send(command == "pid" || command == "hang" ? lw::Message{std::to_string(getpid())} : *message);
    if (command == "hang") pause();
  }
}
