#pragma once

#include <map>
#include <string>

#include "frontend/rewrite/language/syntax.h"
#include "frontend/rewrite/language/term.h"

namespace lw::rise {

/// A set of terms, given by leaving details out. (A `Sketch` is a schedule with holes.)
struct TermSketch {
  enum class Kind : std::uint8_t { Any, Node, Contains, Or };

  Kind kind = Kind::Any;
  /// One for each child of a node, the one that is contained, or the alternatives.
  std::vector<TermSketch> parts;
  /// What the whole must have, if it is known.
  Type type;

  // Of a node.
  Primitive primitive = Primitive::Input;
  Symbol input;
  std::vector<std::optional<Size>> sizes;
  /// Makes it a loop of this length, and one that does work: a map that is only a view does not count.
  std::optional<Size> length;

  [[nodiscard]] size_t node_count() const;
};

/// `containsMap(length, body, source)` and its kin.
TermSketch contains_loop(Primitive loop, Size length, TermSketch body, TermSketch source = {});
/// The node in such a sketch; null for any other.
const TermSketch* as_loop(const TermSketch& sketch);

/// Text that parses back to the same sketch.
std::string to_text(const TermSketch& sketch);

struct SketchNames {
  IsSizeName is_size;
  std::function<bool(Symbol)> is_input;
  std::map<std::string, TermSketch, std::less<>> sketches;
};

TermSketch read_sketch(Reader& reader, const SketchNames& names);

}  // namespace lw::rise
