#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "support/base/error.h"
#include "support/base/worker_channel.h"

// Values as the fields of a message. A process and its worker are built together, so plain data travels as
// its bytes. The writer and the reader are called alike, so that one function can list a message's parts for
// both.

namespace lw::inline base {

template <typename T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

class FieldWriter {
 public:
  void operator()(const auto&... values) { (write(values), ...); }
  Message finish() && { return std::move(message_); }

 private:
  void write(const std::string& text) { message_.push_back(text); }
  void write(const PlainData auto& value) {
    message_.emplace_back(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void write(const std::vector<std::string>& texts) {
    write(texts.size());
    message_.insert(message_.end(), texts.begin(), texts.end());
  }

  Message message_;
};

class FieldReader {
 public:
  explicit FieldReader(const Message& message) : message_(&message) {}
  void operator()(auto&... values) { (read(values), ...); }

 private:
  const std::string& next() {
    if (position_ == message_->size()) fail("a message between the tuner and its worker is too short");
    return (*message_)[position_++];
  }
  void read(std::string& text) { text = next(); }
  void read(PlainData auto& value) {
    const std::string& bytes = next();
    if (bytes.size() != sizeof value) fail("a message between the tuner and its worker is damaged");
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  }
  void read(std::vector<std::string>& texts) {
    std::size_t count = 0;
    read(count);
    while (texts.size() < count) texts.push_back(next());
  }

  const Message* message_;
  std::size_t position_ = 0;
};

}  // namespace lw::inline base
