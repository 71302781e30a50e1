#include "frontend/rewrite/language/type.h"

#include <algorithm>

#include "support/base/error.h"

namespace lw::rise {

Type::Type(Node node) {
  constexpr size_t kMostNodes = 4096;
  node.hash =
      mixed(mixed(static_cast<size_t>(node.kind), static_cast<size_t>(node.dtype)), node.length.hash());
  for (const Type& part : node.parts) {
    node.hash = mixed(node.hash, part.hash());
    node.nodes += part.node_->nodes;
  }
  if (node.nodes > kMostNodes) fail("a type has more parts than the limit of {}", kMostNodes);
  node_ = std::make_shared<const Node>(std::move(node));
}

Type Type::number(DType type) { return Type({.kind = Kind::Number, .dtype = type}); }

Type Type::index(Size length) { return Type({.kind = Kind::Index, .length = std::move(length)}); }

Type Type::pair(Type first, Type second) {
  return Type({.kind = Kind::Pair, .parts = {std::move(first), std::move(second)}});
}

Type Type::array(Size length, Type element) {
  return Type({.kind = Kind::Array, .length = std::move(length), .parts = {std::move(element)}});
}

Type Type::vector(Size length, Type element) {
  return Type({.kind = Kind::Vector, .length = std::move(length), .parts = {std::move(element)}});
}

bool Type::is_flat() const { return !has_elements() && std::ranges::all_of(parts(), &Type::is_flat); }

std::vector<Size> Type::lengths() const {
  std::vector<Size> all;
  for (const Type* part = this; part->has_elements(); part = &part->element()) all.push_back(part->length());
  return all;
}

std::string Type::text() const {
  switch (kind()) {
    case Kind::Unknown: return "?";
    case Kind::Number: return std::string(name_of(dtype()));
    case Kind::Index: return fmt::format("index({})", length().text());
    case Kind::Pair: return fmt::format("({}, {})", parts()[0].text(), parts()[1].text());
    case Kind::Vector: return fmt::format("{}<{}>", element().text(), length().text());
    case Kind::Array: break;
  }
  std::vector<std::string> sizes;
  const Type* part = this;
  for (; part->is(Kind::Array); part = &part->element()) sizes.push_back(part->length().text());
  return fmt::format("{}[{}]", part->text(), fmt::join(sizes, ", "));
}

bool operator==(const Type& a, const Type& b) {
  return a.node_ == b.node_ || (a.hash() == b.hash() && a.kind() == b.kind() && a.dtype() == b.dtype() &&
                                a.length() == b.length() && a.parts() == b.parts());
}

}  // namespace lw::rise
