#pragma once

#include <functional>
#include <memory>
#include <span>

#include "frontend/rewrite/language/type.h"

namespace lw::rise {

/// A number or an index; or else the function that gives an element, or for 0 and 1 the side of a pair.
class Symbolic {
 public:
  using Element = std::function<Symbolic(const Expr&)>;

  Symbolic(Expr number) : number_(std::move(number)) {}
  static Symbolic of(Element element) {
    return Symbolic(std::make_shared<const Element>(std::move(element)));
  }

  /// The way to a number: an index for each array, and a side for each pair.
  using Path = std::vector<Expr>;
  /// A value of some type, which asks for each of its numbers when that is wanted.
  static Symbolic lazily(const Type& type, const std::function<Expr(const Path&)>& number,
                         const Path& path = {});

  [[nodiscard]] const Expr& number() const { return number_; }
  [[nodiscard]] Symbolic at(const Expr& index) const { return (*element_)(index); }
  [[nodiscard]] Expr follow(const Path& path) const;

 private:
  explicit Symbolic(std::shared_ptr<const Element> element) : element_(std::move(element)) {}

  Expr number_ = 0;
  std::shared_ptr<const Element> element_;
};

/// Data is stored as a tensor for each way through its pairs.
struct Leaf {
  /// For each step of a path: the side of a pair, or nothing for an array.
  std::vector<std::optional<int>> sides;
  std::vector<Size> lengths;
  Type type;

  [[nodiscard]] DType dtype() const { return type.is(Type::Kind::Index) ? DType::I64 : type.dtype(); }
  [[nodiscard]] Symbolic::Path path(std::span<const Expr> indices) const;
  /// Nothing if the path leads to another leaf.
  [[nodiscard]] std::optional<std::vector<Expr>> indices(const Symbolic::Path& path) const;
};

std::vector<Leaf> leaves_of(const Type& type);

/// Data that lies in a tensor for each leaf. The indices `first` come before its own.
Symbolic in_tensors(const Type& type, std::vector<Symbol> tensors, std::vector<std::vector<Expr>> first);

}  // namespace lw::rise
