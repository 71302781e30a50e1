#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace lw::inline base {

/// Fields of any bytes.
using Message = std::vector<std::string>;

/// Whole messages over a stream socket, which the channel owns.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Never blocks: what the socket cannot take now goes out during `receive`.
  void send(const Message& message);
  /// Nothing if no message comes within `wait`, or the other end has closed.
  std::optional<Message> receive(std::chrono::milliseconds wait);
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  void write_some();
  void read_some();

  int socket_;
  bool closed_ = false;
  std::string outgoing_;
  std::string incoming_;
};

}  // namespace lw::inline base
