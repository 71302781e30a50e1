#pragma once

#include <memory>
#include <optional>

#include "loopwright/saturation.h"
#include "loopwright/session.h"

namespace loopwright {

struct RewriteStep;

/// A RISE term, with the names, rules and goal of the text that it came from. It never changes: a step gives
/// a new one, so any of them can be a place to try another guide from. Safe to use from several threads.
class LOOPWRIGHT_API RiseProgram {
 public:
  using Dims = std::map<std::string, std::int64_t>;

  /// The text of a .rise file, whose guides are not yet followed. `dims` replaces the values of its sizes.
  explicit RiseProgram(std::string_view text, const Dims& dims = {});
  static RiseProgram open(const std::filesystem::path& file, const Dims& dims = {});

  /// Saturates until a sketch is satisfied.
  [[nodiscard]] RewriteStep reach(std::string_view sketch, const SearchLimits& limits = {}) const;
  [[nodiscard]] RewriteStep apply(std::string_view strategy) const;
  /// Sketches that lead toward a nest of loops.
  [[nodiscard]] std::vector<std::string> guides_toward(std::string_view goal) const;
  /// Takes the text's own steps, up to the first that fails. Without guides it saturates for the goal at
  /// once.
  [[nodiscard]] std::vector<RewriteStep> rewrite(const SearchLimits& limits = {}, bool guides = true) const;

  [[nodiscard]] std::string term() const;
  [[nodiscard]] std::string type() const;
  /// A line for each stage, such as "C: for m / 32, reduce k, vector 32".
  [[nodiscard]] std::vector<std::string> loops() const;
  /// For a Session, or for tune_kernel.
  [[nodiscard]] KernelText kernel() const;

 private:
  struct State;
  explicit RiseProgram(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

struct RewriteStep : SearchRecord {
  /// Nothing if the sketch was not reached, or the strategy failed.
  std::optional<RiseProgram> program;
};

}  // namespace loopwright
