#pragma once

#include <coroutine>
#include <optional>
#include <utility>
#include <vector>

#include "loopwright/autotune/technique.h"
#include "tools/autotune/techniques/moves.h"

namespace loopwright::autotune {

/// A cost that compares as outcomes do: a failure is worse than any other.
Cost score_of(const Outcome& outcome);

/// A coroutine in which `co_yield point` has a point measured, and gives its score.
class Probes {
 public:
  struct promise_type {
    struct Answer : std::suspend_always {
      [[nodiscard]] Cost await_resume() const { return *score; }
      const Cost* score;
    };

    Probes get_return_object() { return Probes(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }
    Answer yield_value(const Point& wanted) {
      point = wanted;
      return {{}, &score};
    }

    Point point;
    Cost score;
  };

  Probes(Probes&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Probes() {
    if (handle_) handle_.destroy();
  }

  /// Runs to the next point. Nothing once the coroutine has ended.
  std::optional<Point> next();
  void answer(Cost score) { handle_.promise().score = std::move(score); }

 private:
  explicit Probes(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

/// Coordinates in the space's unit cube, for the free parameters only.
using Place = std::vector<double>;

struct Vertex {
  Place place;
  Cost score;
};

/// What a local search works with.
class LocalSearchSpace : public Moves {
 public:
  LocalSearchSpace(const Space& space, std::uint64_t seed) : Moves(space, seed), space_(space) {}

  [[nodiscard]] Point point_at(const Place& place) const;
  [[nodiscard]] Place place_of(const Point& point) const;
  /// `origin`, and a vertex for each axis at a random distance along it. None has a score yet.
  std::vector<Vertex> simplex_at(const Point& origin);

 private:
  Space space_;
};

/// `from + factor * (to - from)`, kept inside the cube.
Place along(const Place& from, const Place& to, double factor);

/// Tells when a search has converged. Its size does not: vertices may close in for ever on the border between
/// two values.
class Stagnation {
 public:
  explicit Stagnation(std::size_t patience) : patience_(patience) {}

  /// Takes a round's best score. False once `patience` rounds have brought no gain.
  bool goes_on(const Cost& score);

 private:
  std::size_t patience_;
  std::size_t rounds_ = 0;
  Cost best_;
};

/// One descent from an origin. It yields at least one point, and ends when it has converged.
using Descent = Probes (*)(LocalSearchSpace& space, Point origin);

/// Descends again and again: first from the best point known, then from that or a random one.
std::unique_ptr<Technique> restarting(Descent descent);

}  // namespace loopwright::autotune
