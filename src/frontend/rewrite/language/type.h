#pragma once

#include <memory>
#include <vector>

#include "frontend/rewrite/language/size.h"

namespace lw::rise {

/// The type of data. Functions need none: a term applies each where it is written.
class Type {
 public:
  enum class Kind : std::uint8_t { Unknown, Number, Index, Pair, Array, Vector };

  /// Unknown, as in a rule's patterns.
  Type() = default;
  static Type number(DType type);
  static Type index(Size length);
  static Type pair(Type first, Type second);
  static Type array(Size length, Type element);
  static Type vector(Size length, Type element);

  [[nodiscard]] Kind kind() const { return node_ ? node_->kind : Kind::Unknown; }
  [[nodiscard]] bool is(Kind wanted) const { return kind() == wanted; }
  /// An array or a vector.
  [[nodiscard]] bool has_elements() const { return is(Kind::Array) || is(Kind::Vector); }
  /// Whether no part of it has elements.
  [[nodiscard]] bool is_flat() const;

  [[nodiscard]] DType dtype() const { return node_->dtype; }
  [[nodiscard]] const Size& length() const { return node_->length; }
  [[nodiscard]] const Type& element() const { return node_->parts.front(); }
  /// Both sides of a pair, or the one type of the elements.
  [[nodiscard]] const std::vector<Type>& parts() const { return node_->parts; }
  /// The lengths of its nested arrays, outermost first.
  [[nodiscard]] std::vector<Size> lengths() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] size_t hash() const { return node_ ? node_->hash : 0; }
  friend bool operator==(const Type& a, const Type& b);

 private:
  struct Node {
    Kind kind;
    DType dtype = DType::F32;
    Size length;
    std::vector<Type> parts;
    size_t hash = 0;
    /// Of the tree that it stands for.
    size_t nodes = 1;
  };
  explicit Type(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace lw::rise
