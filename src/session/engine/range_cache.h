#pragma once

#include <deque>

#include "session/engine/shape_range.h"

namespace lw::engine {

/// The executables for shapes that change on every call, and the recent calls by which it tells such shapes.
/// Safe to use from several threads.
class RangeCache {
 public:
  struct Match {
    std::shared_ptr<SharedExecutable> executable;
    Shape open_sizes;
  };
  /// Throws Error if the model cannot keep those sizes open.
  using Compile = std::function<std::shared_ptr<const Executable>(const ShapeRange&)>;

  /// To be told of every call, before `get`.
  void note(const ShapeKey& key);

  /// What `get` gives if it need not compile.
  std::optional<Match> known(const ShapeKey& key) { return recurs(key) ? std::nullopt : find(key); }

  /// For a key without code of its own. Nothing if it should get some: it recurs, or shapes seldom change.
  std::optional<Match> get(const ShapeKey& key, const Compile& compile);

 private:
  struct Entry {
    ShapeRange range;
    std::shared_ptr<SharedExecutable> executable;
  };

  std::optional<Match> find(const ShapeKey& key);
  /// The call before, if the last three all differ.
  std::optional<ShapeKey> changed_from(const ShapeKey& key);
  bool recurs(const ShapeKey& key);

  std::mutex compiling_;
  std::deque<ShapeRange> refused_;

  ForkSafeMutex mutex_;
  /// In both, the latest comes first.
  std::deque<ShapeKey> calls_;
  std::list<Entry> entries_;
};

}  // namespace lw::engine
