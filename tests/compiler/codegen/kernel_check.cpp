#include "compiler/codegen/kernel_check.h"

#include <cmath>
#include <cstring>

#include "compiler/codegen/cpu/kernel.h"
#include "compiler/codegen/gpu/device_calls.h"
#include "compiler/codegen/guarded_buffer.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/lower/passes.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::testing {
namespace {

constexpr int kPoison = 0x55;

class Memory {
 public:
  explicit Memory(Edge edge) : edge_(edge) {}

  void* add(size_t bytes) {
    void* buffer = owned_.emplace_back(guarded_buffer(bytes, edge_)).get();
    std::memset(buffer, kPoison, bytes);
    return buffer;
  }

  std::vector<void*> add_arguments(const Computation& computation, const Filler& fill) {
    std::vector<void*> buffers;
    for (const Tensor& tensor : computation.arguments()) {
      buffers.push_back(add(tensor.footprint() * size_of(tensor.type)));
      if (tensor.role == Role::Output) continue;
      for (int64_t i = 0; i < tensor.footprint(); ++i) fill(tensor, i).write(buffers.back(), i);
    }
    return buffers;
  }

 private:
  Edge edge_;
  std::vector<std::shared_ptr<void>> owned_;
};

bool is_close(Scalar got, Scalar wanted, const CheckOptions& options) {
  if (!is_float(got.type())) return got == wanted;
  const double a = got.real();
  const double b = wanted.real();
  if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= (options.relative_error * std::abs(b)) + options.absolute_error;
}

void compare(const Computation& computation, const std::vector<void*>& buffers,
             const std::vector<void*>& wanted, const CheckOptions& options) {
  const std::vector<Tensor> arguments = computation.arguments();
  for (size_t a = 0; a < arguments.size(); ++a) {
    for (int64_t i = 0; i < arguments[a].footprint(); ++i) {
      const Scalar got = Scalar::read(arguments[a].type, buffers[a], i);
      const Scalar expected = Scalar::read(arguments[a].type, wanted[a], i);
      if (is_close(got, expected, options)) continue;
      fail("element {} of {} is {}, not {}", i, arguments[a].name, to_text(Expr(got)),
           to_text(Expr(expected)));
    }
  }
}

void run_and_compare(const lower::Program& program, const Computation& computation,
                     const std::vector<void*>& wanted, const CheckOptions& options) {
  const codegen::GpuKernel kernel(program, options.target);
  driver::Device& device = codegen::device_of(options.target);
  Memory memory(Edge::End);
  const std::vector<void*> arguments = memory.add_arguments(computation, options.fill);
  std::vector<std::unique_ptr<driver::Buffer>> buffers;
  const auto add = [&](size_t bytes) {
    buffers.push_back(device.allocate(bytes));
    buffers.back()->fill(std::byte{kPoison});
    return codegen::DevicePlace{buffers.back().get()};
  };
  const auto bytes_of = [&](size_t a) {
    return std::span(static_cast<std::byte*>(arguments[a]), program.buffers[a].bytes());
  };
  codegen::DeviceCall call;
  for (size_t a = 0; a < arguments.size(); ++a) {
    call.buffers.push_back(add(bytes_of(a).size()));
    buffers[a]->upload(bytes_of(a));
  }
  for (const size_t bytes : program.signature.prepared_bytes) call.buffers.push_back(add(bytes));
  for (const auto part : {codegen::DeviceCalls::Part::Prepare, codegen::DeviceCalls::Part::Run}) {
    call.workspace = add(program.signature.workspace_bytes(1));
    codegen::DeviceCalls calls(device, part, std::array{std::pair(kernel, call)});
    calls.run();
    if (const auto failure = calls.take_failure()) fail("{}", codegen::describe(failure->fault));
  }
  for (size_t a = 0; a < arguments.size(); ++a) buffers[a]->download(bytes_of(a));
  compare(computation, arguments, wanted, options);
}

void run_and_compare(const codegen::Kernel& kernel, const Computation& computation,
                     const std::vector<void*>& wanted, Edge edge, const CheckOptions& options) {
  const int threads = options.target.threads;
  const std::unique_ptr<lw_pool, decltype(&lw_pool_destroy)> pool(lw_pool_create(threads), lw_pool_destroy);
  Memory memory(edge);
  std::vector<void*> buffers = memory.add_arguments(computation, options.fill);
  for (const size_t bytes : kernel.signature().prepared_bytes) buffers.push_back(memory.add(bytes));
  kernel.prepare(buffers, memory.add(kernel.signature().workspace_bytes(threads)), pool.get());
  kernel.run(buffers, memory.add(kernel.signature().workspace_bytes(threads)), pool.get());
  compare(computation, buffers, wanted, options);
}

lower::Program with_checked_offsets(const Computation& computation, const Schedule& schedule,
                                    const CheckOptions& options) {
  if (options.checks_unrolled_code)
    return lower::lower(computation, schedule, options.target, {.check_bounds = true});
  lower::Program program = lower::build_program(computation, replay(computation, schedule), options.target);
  for (lower::Body* body : {&program.prepare, &program.run}) {
    lower::pin_loops(*body);
    lower::simplify_stmts(*body);
    lower::flatten_parallelism(*body);
    lower::check_bounds(*body, program);
  }
  lower::place_buffers(program);
  return program;
}

}  // namespace

Scalar small_integer(const Tensor& input, int64_t offset) {
  std::uint64_t bits = (std::hash<std::string>()(input.name.str()) + offset) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15;
  return Scalar::from_integer(input.type, static_cast<int64_t>((bits >> 32) % 9) - 4);
}

::testing::AssertionResult matches_interpreter(const Computation& computation, const Schedule& schedule,
                                               const CheckOptions& options) {
  try {
    Memory memory(Edge::End);
    const std::vector<void*> wanted = memory.add_arguments(computation, options.fill);
    interpret(computation, wanted);
    if (options.target.gpu) {
      lower::Program program =
          lower::lower(computation, schedule, options.target, {.check_bounds = options.checks_gpu_bounds});
      if (options.tamper) options.tamper(program);
      run_and_compare(program, computation, wanted, options);
      return ::testing::AssertionSuccess();
    }
    const codegen::Kernel kernel(lower::lower(computation, schedule, options.target), options.target);
    const codegen::Kernel checked(with_checked_offsets(computation, schedule, options), options.target);
    run_and_compare(checked, computation, wanted, Edge::End, options);
    run_and_compare(kernel, computation, wanted, Edge::Start, options);
    run_and_compare(kernel, computation, wanted, Edge::End, options);
  } catch (const std::exception& error) {
    return ::testing::AssertionFailure() << error.what() << "\n" << to_text(computation) << to_text(schedule);
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult matches_interpreter(std::string_view computation, std::string_view schedule,
                                               const CheckOptions& options) {
  return matches_interpreter(lang::parse_computation(computation), lang::parse_schedule(schedule), options);
}

}  // namespace lw::testing
