#include "support/base/worker_channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

// A frame is a length and that many bytes. A message is a frame whose bytes are a frame for each field.

namespace lw::inline base {
namespace {

using Length = std::uint64_t;

void append_frame(std::string& out, std::string_view bytes) {
  const Length length = bytes.size();
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
  out.append(bytes);
}

/// Removes the first frame from `bytes`, if all of it is there.
std::optional<std::string_view> take_frame(std::string_view& bytes) {
  Length length = 0;
  if (bytes.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof length);
  if (bytes.size() - sizeof length < length) return std::nullopt;
  const std::string_view frame = bytes.substr(sizeof length, length);
  bytes.remove_prefix(sizeof length + length);
  return frame;
}

std::optional<Message> take_message(std::string& bytes) {
  std::string_view rest = bytes;
  std::optional<std::string_view> fields = take_frame(rest);
  if (!fields) return std::nullopt;
  Message message;
  while (const std::optional<std::string_view> field = take_frame(*fields)) message.emplace_back(*field);
  bytes.erase(0, bytes.size() - rest.size());
  return message;
}

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Channel::~Channel() { close(socket_); }

void Channel::send(const Message& message) {
  std::string fields;
  for (const std::string& field : message) append_frame(fields, field);
  append_frame(outgoing_, fields);
  write_some();
}

std::optional<Message> Channel::receive(std::chrono::milliseconds wait) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + wait;
  while (true) {
    if (std::optional<Message> message = take_message(incoming_)) return message;
    if (closed_) return std::nullopt;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    pollfd watch{.fd = socket_, .events = static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT)};
    // A signal also ends the wait, so that the caller can act on it.
    if (poll(&watch, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, INT32_MAX))) <= 0)
      return std::nullopt;
    write_some();
    read_some();
  }
}

void Channel::write_some() {
  if (outgoing_.empty()) return;
  const ssize_t sent = ::send(socket_, outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) {
    outgoing_.erase(0, sent);
  } else if (!should_retry()) {
    outgoing_.clear();  // Reading finds out that the other end has gone, after its last words.
  }
}

void Channel::read_some() {
  std::array<char, 16384> buffer{};
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) {
    incoming_.append(buffer.data(), count);
  } else if (count == 0 || !should_retry()) {
    closed_ = true;
  }
}

}  // namespace lw::inline base
