#include "frontend/rewrite/guided/term_sketch.h"

#include <algorithm>
#include <cctype>

namespace lw::rise {
namespace {

using Kind = TermSketch::Kind;

constexpr std::string_view kContains = "contains";
constexpr size_t kMostSketchNodes = 1000;

TermSketch containing(TermSketch part) { return {Kind::Contains, {std::move(part)}}; }

TermSketch node(Primitive primitive, std::vector<TermSketch> parts = {}) {
  parts.resize(info(primitive).children);
  return {.kind = Kind::Node,
          .parts = std::move(parts),
          .primitive = primitive,
          .sizes = std::vector<std::optional<Size>>(info(primitive).sizes)};
}

TermSketch add_mul() { return containing(node(Primitive::Add, {{}, containing(node(Primitive::Mul))})); }

std::string with_first(int (*change)(int), std::string_view name) {
  std::string changed(name);
  if (!changed.empty()) changed.front() = static_cast<char>(change(changed.front()));
  return changed;
}

std::string call_text(std::string_view name, std::vector<std::string> arguments) {
  while (!arguments.empty() && arguments.back() == "?") arguments.pop_back();
  return arguments.empty() ? std::string(name) : fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

std::string untyped_text(const TermSketch& sketch) {
  std::vector<std::string> arguments;
  if (sketch.length) {
    return call_text(fmt::format("{}{}", kContains, with_first(std::toupper, info(sketch.primitive).name)),
                     {sketch.length->text(), to_text(sketch.parts.front()), to_text(sketch.parts.back())});
  }
  if (const TermSketch* loop = as_loop(sketch)) return untyped_text(*loop);
  arguments.reserve(sketch.sizes.size());
  for (const std::optional<Size>& size : sketch.sizes) arguments.push_back(size ? size->text() : "?");
  for (const TermSketch& part : sketch.parts) arguments.push_back(to_text(part));
  switch (sketch.kind) {
    case Kind::Any: return "?";
    case Kind::Or: return fmt::format("({})", fmt::join(arguments, " or "));
    case Kind::Contains:
      return arguments[0] == "add(?, contains(mul))" ? "containsAddMul"
                                                     : fmt::format("contains({})", arguments[0]);
    case Kind::Node: break;
  }
  return sketch.input.empty() ? call_text(info(sketch.primitive).name, arguments) : sketch.input.str();
}

class SketchReader {
 public:
  SketchReader(Reader& reader, const SketchNames& names) : reader_(reader), names_(names) {}

  TermSketch sketch() {
    return reader_.nested([&] {
      TermSketch choice{Kind::Or};
      do {
        TermSketch& part = choice.parts.emplace_back(atom());
        if (reader_.accept(":")) part.type = read_type(reader_, names_.is_size);
      } while (reader_.accept_word("or"));
      return choice.parts.size() == 1 ? std::move(choice.parts.front()) : std::move(choice);
    });
  }

 private:
  TermSketch atom() {
    if (reader_.accept("(")) return bracketed();
    const Token& name = reader_.expect(Token::Kind::Name, "a sketch");
    const auto named = names_.sketches.find(name.text);
    nodes_ += named == names_.sketches.end() ? 1 : named->second.node_count();
    if (nodes_ > kMostSketchNodes)
      reader_.fail_at(name, "the sketch has more parts than the limit of {}", kMostSketchNodes);
    if (named != names_.sketches.end()) return named->second;
    if (name.text == "?") return {};
    if (names_.is_input(name.text)) return {.kind = Kind::Node, .input = name.text};
    if (name.text == "containsAddMul") return add_mul();
    if (name.text == kContains) {
      reader_.expect("(");
      return containing(bracketed());
    }
    if (const PrimitiveInfo* primitive = find_primitive(name.text)) return constructor(*primitive);
    const PrimitiveInfo* inner =
        name.text.starts_with(kContains)
            ? find_primitive(with_first(std::tolower, name.text.substr(kContains.size())))
            : nullptr;
    if (inner == nullptr) reader_.fail_at(name, "{} is no sketch, primitive or input", name.text);
    return is_loop(inner->primitive) ? loop(inner->primitive) : containing(constructor(*inner));
  }

  TermSketch bracketed() {
    TermSketch inner = sketch();
    reader_.expect(")");
    return inner;
  }

  TermSketch loop(Primitive primitive) {
    reader_.expect("(");
    Size length = read_size(reader_, names_.is_size);
    TermSketch body = reader_.accept(",") ? sketch() : TermSketch();
    TermSketch source = reader_.accept(",") ? sketch() : TermSketch();
    reader_.expect(")");
    return contains_loop(primitive, std::move(length), std::move(body), std::move(source));
  }

  TermSketch constructor(const PrimitiveInfo& primitive) {
    TermSketch result = node(primitive.primitive);
    if (!reader_.sees("(")) return result;
    size_t position = 0;
    reader_.list("(", ")", [&] {
      if (position == primitive.sizes + primitive.children)
        reader_.fail_at(reader_.peek(), "{} takes only {} arguments", primitive.name, position);
      if (position >= primitive.sizes) {
        result.parts[position - primitive.sizes] = sketch();
      } else if (!reader_.accept("?")) {
        result.sizes[position] = read_size(reader_, names_.is_size);
      }
      ++position;
    });
    return result;
  }

  Reader& reader_;
  const SketchNames& names_;
  size_t nodes_ = 0;
};

}  // namespace

size_t TermSketch::node_count() const {
  size_t count = 1;
  for (const TermSketch& part : parts) count += part.node_count();
  return count;
}

TermSketch contains_loop(Primitive loop, Size length, TermSketch body, TermSketch source) {
  TermSketch inner = node(loop);
  inner.parts.front() = std::move(body);
  inner.parts.back() = std::move(source);
  inner.length = std::move(length);
  return containing(std::move(inner));
}

const TermSketch* as_loop(const TermSketch& sketch) {
  return sketch.kind == Kind::Contains && sketch.parts.front().length ? &sketch.parts.front() : nullptr;
}

std::string to_text(const TermSketch& sketch) {
  const std::string text = untyped_text(sketch);
  return sketch.type.is(Type::Kind::Unknown) ? text : fmt::format("{}: {}", text, sketch.type.text());
}

TermSketch read_sketch(Reader& reader, const SketchNames& names) {
  return SketchReader(reader, names).sketch();
}

}  // namespace lw::rise
