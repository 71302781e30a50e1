#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "loopwright/session.h"

namespace loopwright {

/// A language model and one sequence of tokens, whose keys and values it keeps. Threads that share one take
/// turns.
class LOOPWRIGHT_API Decoder {
 public:
  /// `path` is the model's ONNX file, or its folder. `context` is the most tokens that it will hold; 0 means
  /// as many as the configuration in that folder states, or else 2,048. All code is compiled here.
  explicit Decoder(const std::filesystem::path& path, const Options& options = {}, std::int64_t context = 0);
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  /// Appends at least one token, and returns the logits of the last, as a list of f32. After an Error, it
  /// holds the tokens that it held before.
  Array step(std::span<const std::int64_t> tokens);
  /// Appends some tokens, and then the likeliest one again and again. Returns those. It ends after
  /// `max_tokens`, after one of `stop`, or when the context is full.
  std::vector<std::int64_t> generate(std::span<const std::int64_t> tokens, std::int64_t max_tokens,
                                     std::span<const std::int64_t> stop = {});
  /// Forgets all tokens.
  void reset();

  /// The tokens that it holds, and the most that it can.
  [[nodiscard]] std::int64_t length() const;
  [[nodiscard]] std::int64_t context() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace loopwright
