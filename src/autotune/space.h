#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace lw::autotune {

struct Parameter {
  std::string name;
  /// In an order in which adjacent values behave alike.
  std::vector<std::int64_t> values;
};

struct Constraint {
  /// The rule in words, for listings and errors.
  std::string text;
  std::vector<std::string> parameters;
  /// Gets the values of `parameters`, in that order.
  std::function<bool(std::span<const std::int64_t>)> holds;
};

/// A value for each parameter, in the order of Space::parameters().
using Configuration = std::vector<std::int64_t>;

/// Every configuration that meets the constraints. Copies are cheap.
class Space {
 public:
  /// Without parameters the space has one point, the empty configuration.
  explicit Space(std::vector<Parameter> parameters = {}, std::vector<Constraint> constraints = {});

  [[nodiscard]] const std::vector<Parameter>& parameters() const;
  [[nodiscard]] const std::vector<Constraint>& constraints() const;

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Configuration at(std::uint64_t index) const;
  [[nodiscard]] bool contains(const Configuration& configuration) const;
  /// Uniform over the valid configurations.
  [[nodiscard]] Configuration sample(std::mt19937_64& random) const;
  /// The valid configurations that move one parameter to the next value up or down; where a constraint
  /// forbids that move, the parameters tied to it give way as little as they can.
  [[nodiscard]] std::vector<Configuration> neighbours(const Configuration& configuration) const;

 private:
  struct Chain;
  std::shared_ptr<const Chain> chain_;
};

}  // namespace lw::autotune
