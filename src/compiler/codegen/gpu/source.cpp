#include "compiler/codegen/gpu/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/codegen/gpu/print_expr.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/multiply_add.h"
#include "support/base/error.h"

namespace lw::codegen {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const lower::Program& program, Arguments arguments)
      : program_(program), arguments_(arguments) {}

  /// Appends the kernel to `source`.
  GpuEntry print(const lower::Launch& launch, std::string name, std::string& source) {
    entry_ = {.name = std::move(name), .blocks = launch.blocks, .threads = launch.threads};
    names_.define(lower::thread_number(), "(int)THREAD");
    ranges_.set(lower::thread_number(), {0, launch.threads - 1});
    print(launch.body);

    std::vector<std::string> parameters;
    std::string start;
    const auto add_pointer = [&](std::string_view qualifier, DType type, const std::string& pointer) {
      parameters.push_back(fmt::format("\n    GLOBAL {0}{1}* restrict {2}, i64 at_{2}", qualifier,
                                       element_type(type), pointer));
      start += fmt::format("  {0} += at_{0};\n", pointer);
    };
    for (size_t position = 0; position < program_.buffers.size(); ++position) {
      const lower::Buffer& buffer = program_.buffers[position];
      const auto use = is_written_.find(buffer.name);
      if (use == is_written_.end() || buffer.place == lower::Buffer::Place::Stack) continue;
      const std::string& pointer = names_.buffer(buffer.name);
      if (buffer.place == lower::Buffer::Place::Block) {
        start += fmt::format("  SHARED({}, {}, {}, {});\n", element_type(buffer.type), pointer,
                             buffer.elements, buffer.offset);
        entry_.shared_bytes = std::max(entry_.shared_bytes, buffer.offset + buffer.bytes());
      } else {
        add_pointer(use->second ? "" : "const ", buffer.type, pointer);
        entry_.buffers.push_back(position);
      }
    }
    if (entry_.checks_indices) add_pointer("", DType::I64, "fault");
    source += fmt::format("\n// {} blocks\nKERNEL({}) {}({}) {{\n{}{}}}\n", launch.blocks, launch.threads,
                          entry_.name, fmt::join(parameters, ","), start, body_);
    return entry_;
  }

 private:
  void line(std::string_view text) { body_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }

  void braces(std::string_view head, const std::function<void()>& inside) {
    line(fmt::format("{}{}{{", head, head.empty() ? "" : " "));
    ++depth_;
    inside();
    --depth_;
    line("}");
  }

  std::string code(const Expr& expr) {
    for (const Expr& load : loads_in(expr)) is_written_.try_emplace(load.name(), false);
    entry_.checks_indices = entry_.checks_indices || contains(expr, Op::CheckIndex);
    return print_expr(expr, ranges_, names_);
  }

  std::string stored_code(const Expr& value, bool is_fused) {
    // Simplifying for one lane may have folded the product.
    if (!is_fused || value.arg(1).op() != Op::Mul) return code(value);
    const std::string a = code(value.arg(1).arg(0));
    const std::string b = code(value.arg(1).arg(1));
    return fmt::format("fma({}, {}, {})", a, b, code(value.arg(0)));
  }

  void print(const lower::Body& body) {
    for (const lower::Stmt& stmt : body) std::visit([&](const auto& kind) { print_one(kind); }, stmt);
  }

  void print_one(const lower::For& loop) {
    const std::string& var = names_.variable(loop.var);
    const Interval values{ranges_.of(loop.begin).lo, ranges_.of(loop.end).hi - 1};
    ranges_.set(loop.var, values);
    if (is_bound(loop.kind)) {
      braces("", [&] {
        line(fmt::format("const int {} = {} / {} % {};", var,
                         loop.kind == LoopKind::Blocks ? "BLOCK" : "THREAD", loop.stride, code(loop.end)));
        print(loop.body);
      });
      return;
    }
    if (loop.kind == LoopKind::Unrolled) line("#pragma unroll");
    braces(fmt::format("for ({0} {1} = {2}; {1} < {3}; ++{1})",
                       fits_int({values.lo, values.hi + 1}) ? "int" : "i64", var, code(loop.begin),
                       code(loop.end)),
           [&] { print(loop.body); });
  }

  void print_one(const lower::If& branch) {
    braces(fmt::format("if ({})", code(branch.condition)), [&] { print(branch.then); });
    if (!branch.otherwise.empty()) braces("else", [&] { print(branch.otherwise); });
  }

  void print_one(const lower::Allocate& allocation) {
    const lower::Buffer& buffer = program_.buffer(allocation.buffer);
    if (buffer.place == lower::Buffer::Place::Block) return print(allocation.body);
    braces("", [&] {
      line(fmt::format("{} {}[{}];", element_type(buffer.type), names_.buffer(buffer.name),
                       std::max<int64_t>(buffer.elements, 1)));
      print(allocation.body);
    });
  }

  void print_one(const lower::Barrier& /*barrier*/) { line("BARRIER();"); }
  static void print_one(const lower::Multiply& /*multiply*/) {
    internal_error("a GPU has no tensorized loops");
  }
  static void print_one(const lower::Prefetch& /*prefetch*/) {}
  static void print_one(const lower::Launch& /*launch*/) { internal_error("a launch holds no other"); }

  void print_one(const lower::Store& store) {
    for (const lower::Store::Item& item : store.items) is_written_[item.buffer] = true;
    const auto& [buffer, offset, value] = store.items.front();
    const bool is_fused = lower::is_multiply_add(store);
    if (store.lanes == 1 && store.items.size() == 1)
      return assign(buffer, offset, stored_code(value, is_fused));
    braces("", [&] {
      std::vector<std::vector<std::string>> values;
      values.reserve(store.items.size());
      for (const lower::Store::Item& item : store.items)
        values.push_back(evaluate(item.value, store.lanes, is_fused));
      for (size_t i = 0; i < values.size(); ++i) write(store.items[i], values[i]);
    });
  }

  void assign(Symbol buffer, const Expr& offset, const std::string& value) {
    const DType type = program_.buffer(buffer).type;
    line(fmt::format("{}[{}] = {};", names_.buffer(buffer), code(offset),
                     is_packed(type) ? fmt::format("to_{}({})", name_of(type), value) : value));
  }

  [[nodiscard]] Expr in_lane(const Expr& expr, int number) const {
    return simplify(substitute(expr, {{lower::lane(), number}}), ranges_);
  }

  /// Whether the lanes' elements are one aligned vector in memory.
  [[nodiscard]] bool is_whole_vector(Symbol name, const Expr& offset, int lanes) const {
    const lower::Buffer& buffer = program_.buffer(name);
    if ((lanes != 2 && lanes != 4) || (buffer.type != DType::F32 && buffer.type != DType::I32) ||
        buffer.place == lower::Buffer::Place::Stack ||
        (buffer.place == lower::Buffer::Place::Argument && arguments_ == Arguments::Anywhere))
      return false;
    Linear first = Linear::of(offset);
    if (first.slope(lower::lane()) != 1) return false;
    first.add_term(Expr::var(lower::lane()), -1);
    return first.constant % lanes == 0 && first.common_scale() % lanes == 0;
  }

  /// Declares a variable for each lane's value, and returns their names.
  std::vector<std::string> evaluate(const Expr& value, int lanes, bool is_fused) {
    std::vector<Symbol> vectors;
    const Expr rest = load_vectors(value, lanes, "", vectors);
    std::vector<std::string> names;
    for (int number = 0; number < lanes; ++number) {
      for (const Symbol vector : vectors)
        names_.define(vector, fmt::format("{}.{}", vector.str().substr(1), "xyzw"[number]));
      names.push_back(fmt::format("v{}", temporaries_++));
      line(fmt::format("const {} {} = {};", value_type(value.type()), names.back(),
                       stored_code(in_lane(rest, number), is_fused)));
    }
    return names;
  }

  std::string vector_at(Symbol name, const Expr& offset, int lanes, std::string_view qualifier) {
    const lower::Buffer& buffer = program_.buffer(name);
    return fmt::format("*({} {}{}{}*)({} + {})",
                       buffer.place == lower::Buffer::Place::Block ? "LOCAL" : "GLOBAL", qualifier,
                       value_type(buffer.type), lanes, names_.buffer(name), code(in_lane(offset, 0)));
  }

  [[nodiscard]] bool is_vector_load(const Expr& expr, int lanes) const {
    return expr.is_load() && is_whole_vector(expr.name(), expr.arg(0), lanes);
  }

  /// Declares the vector, which is `otherwise` where `condition` fails, and returns a variable for its lanes.
  Expr load_vector(const Expr& load, int lanes, const std::string& condition, const Expr& otherwise,
                   std::vector<Symbol>& vectors) {
    is_written_.try_emplace(load.name(), false);
    const std::string_view type = value_type(load.type());
    std::string text = vector_at(load.name(), load.arg(0), lanes, "const ");
    if (!condition.empty())
      text = fmt::format("{} ? {} : VECTOR({}, {})({})", condition, text, type, lanes,
                         fmt::join(std::vector(lanes, code(otherwise)), ", "));
    line(fmt::format("const {}{} v{} = {};", type, lanes, temporaries_, text));
    return Expr::var(vectors.emplace_back(fmt::format("%v{}", temporaries_++)), load.type());
  }

  /// Loads the whole vectors that `expr` reads where `condition` holds, and puts variables in their place.
  Expr load_vectors(const Expr& expr, int lanes, const std::string& condition, std::vector<Symbol>& vectors) {
    if (!mentions(expr, lower::lane()) || expr.args().empty()) return expr;
    if (is_vector_load(expr, lanes))
      return load_vector(expr, lanes, condition, constant(expr.type(), 0), vectors);
    std::vector<Expr> args = expr.args();
    if (expr.op() != Op::Select) {
      for (Expr& arg : args) arg = load_vectors(arg, lanes, condition, vectors);
    } else if (mentions(args[0], lower::lane())) {
      args[0] = load_vectors(args[0], lanes, condition, vectors);
    } else {
      const std::string so_far = condition.empty() ? "" : condition + " && ";
      // Selecting again from padded lanes would make the thread wait for each load before it starts the next.
      if (is_vector_load(args[1], lanes) && args[2].op() == Op::Const)
        return load_vector(args[1], lanes, so_far + code(args[0]), args[2], vectors);
      args[1] = load_vectors(args[1], lanes, so_far + code(args[0]), vectors);
      args[2] = load_vectors(args[2], lanes, so_far + code(!args[0]), vectors);
    }
    return expr.with(std::move(args));
  }

  void write(const lower::Store::Item& item, const std::vector<std::string>& values) {
    const auto lanes = static_cast<int>(values.size());
    if (is_whole_vector(item.buffer, item.offset, lanes)) {
      return line(fmt::format("{} = VECTOR({}, {})({});", vector_at(item.buffer, item.offset, lanes, ""),
                              value_type(item.value.type()), lanes, fmt::join(values, ", ")));
    }
    for (int number = 0; number < lanes; ++number)
      assign(item.buffer, in_lane(item.offset, number), values[number]);
  }

  const lower::Program& program_;
  Arguments arguments_;
  GpuEntry entry_;
  CNames names_;
  /// Of the loops alone, so that it holds wherever a compiler may move an index to.
  Ranges ranges_;
  /// Has the buffers that the kernel uses.
  std::map<Symbol, bool> is_written_;
  std::string body_;
  int depth_ = 1;
  int temporaries_ = 0;
};

}  // namespace

GpuSource gpu_source(const lower::Program& program, Dialect dialect, Arguments arguments) {
  std::string kernels;
  const auto print_all = [&](const lower::Body& body, std::string_view stem) {
    std::vector<GpuEntry> entries;
    for (const lower::Stmt& stmt : body)
      entries.push_back(
          KernelPrinter(program, arguments)
              .print(*stmt.as<lower::Launch>(), fmt::format("{}{}", stem, entries.size()), kernels));
    return entries;
  };
  GpuSource source{.prepare = print_all(program.prepare, "prepare"), .run = print_all(program.run, "run")};
  source.text = prelude_for(kernels, dialect) + kernels;
  return source;
}

}  // namespace lw::codegen
