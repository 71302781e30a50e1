#include "compiler/codegen/gpu/dialect.h"

#include <fmt/format.h>

#include <array>

namespace lw::codegen {
namespace {

// Unless it is told that one resident block will do, CUDA's assembler spills registers to fit more.
// Both compilers would fuse any product into a sum; MULTIPLY and FP_CONTRACT keep them from it.
constexpr std::string_view kCuda =
    R"(#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 1)
#define HELPER static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define restrict __restrict__
#define BLOCK blockIdx.x
#define THREAD threadIdx.x
#define BARRIER() __syncthreads()
#define SHARED(type, name, count, offset) type* const name = (type*)(shared_memory + offset)
#define VECTOR(type, n) make_##type##n
#define MULTIPLY_float(a, b) __fmul_rn(a, b)
#define MULTIPLY_double(a, b) __dmul_rn(a, b)
#define FROM_BITS(bits) __uint_as_float(bits)
#define TO_BITS(x) __float_as_uint(x)
#define FROM_F16(x, bits) asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits))
#define TO_F16(bits, x) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x))
extern __shared__ __align__(16) char shared_memory[];
)";

constexpr std::string_view kOpenCl =
    R"(#define KERNEL(threads) kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define HELPER static inline
#define GLOBAL global
#define LOCAL local
#define BLOCK ((u32)get_group_id(0))
#define THREAD ((u32)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define SHARED(type, name, count, offset) local type name[count] __attribute__((aligned(16)))
#define VECTOR(type, n) (type##n)
#define MULTIPLY_float(a, b) (a * b)
#define MULTIPLY_double(a, b) (a * b)
#define FROM_BITS(bits) as_float(bits)
#define TO_BITS(x) as_uint(x)
#define FROM_F16(x, bits) x = vload_half(0, (const half*)&bits)
#define TO_F16(bits, x) vstore_half_rte(x, 0, (half*)&bits)
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
)";

constexpr std::string_view kTypes = R"(typedef signed char i8; typedef short i16; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
)";

struct Helper {
  std::string_view name;
  std::string_view result;
  /// Its parameters and body, in which `{0}` is the type that ends its name.
  std::string_view rest;
};

// They keep the rules of arithmetic in compiler/ir/expr.h.
constexpr auto kHelpers = std::to_array<Helper>({
    {"floor_div", "i64",
     "(i64 a, i64 b) {{ return b == 0 ? 0 : b == -1 ? (i64)(0 - (u64)a) : a / b - (a % b != 0 && (a < 0) != "
     "(b < 0)); }}"},
    {"floor_mod", "i64",
     "(i64 a, i64 b) {{ return b == 0 || b == -1 ? 0 : a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b; "
     "}}"},
    {"unsigned_div", "u64", "(u64 a, u64 b) {{ return b == 0 ? 0 : a / b; }}"},
    {"unsigned_mod", "u64", "(u64 a, u64 b) {{ return b == 0 ? 0 : a % b; }}"},
    {"magnitude", "u64", "(i64 a) {{ return a < 0 ? 0 - (u64)a : (u64)a; }}"},
    {"shift_left", "u64", "(u64 a, u64 b) {{ return b < 64 ? a << b : 0; }}"},
    {"shift_right", "u64", "(u64 a, u64 b) {{ return b < 64 ? a >> b : 0; }}"},
    {"shift_signed", "i64", "(i64 a, u64 b) {{ return a >> (b < 63 ? b : 63); }}"},
    {"from_f16", "float", "(u16 bits) {{ float x; FROM_F16(x, bits); return x; }}"},
    {"to_f16", "u16", "(float x) {{ u16 bits; TO_F16(bits, x); return bits; }}"},
    {"from_bf16", "float", "(u16 bits) {{ return FROM_BITS((u32)bits << 16); }}"},
    {"to_bf16", "u16",
     "(float x) {{ return x != x ? 0x7fc0 : (TO_BITS(x) + 0x7fff + (TO_BITS(x) >> 16 & 1)) >> 16; }}"},
    {"from_i4", "i8", "(u8 bits) {{ return ((bits & 15) ^ 8) - 8; }}"},
    {"to_i4", "u8", "(i8 x) {{ return x & 15; }}"},
    {"from_u4", "u8", "(u8 bits) {{ return bits & 15; }}"},
    {"to_u4", "u8", "(u8 x) {{ return x & 15; }}"},
    {"check_index", "i64",
     "(i64 i, i64 n, GLOBAL i64* fault) {{ if (i >= 0 && i < n) return i; "
     "if (fault[0] == 0) {{ fault[0] = n; fault[1] = i; }} return 0; }}"},
});

constexpr auto kTypedHelpers = std::to_array<Helper>({
    {"min", "{0}", "({0} a, {0} b) {{ return a != a || a < b ? a : b; }}"},
    {"max", "{0}", "({0} a, {0} b) {{ return a != a || a > b ? a : b; }}"},
    {"signed_from", "i64",
     "({0} x, i64 lo, i64 hi) {{ return x != x ? 0 : x <= ({0})lo ? lo : x >= ({0})hi ? hi : (i64)x; }}"},
    {"unsigned_from", "u64", "({0} x, u64 hi) {{ return x >= ({0})hi ? hi : x > 0 ? (u64)x : 0; }}"},
});

}  // namespace

std::string prelude_for(std::string_view kernels, Dialect dialect) {
  std::string text(dialect == Dialect::Cuda ? kCuda : kOpenCl);
  text += kTypes;
  const auto add_if_called = [&](const Helper& helper, const std::string& name, std::string_view type) {
    if (kernels.find(name + "(") == std::string_view::npos) return;
    text +=
        fmt::format(fmt::runtime(fmt::format("HELPER {} {}{}\n", helper.result, name, helper.rest)), type);
  };
  for (const Helper& helper : kHelpers) add_if_called(helper, std::string(helper.name), "");
  for (const Helper& helper : kTypedHelpers) {
    for (const std::string_view type : {"int", "i64", "u64", "float", "double"})
      add_if_called(helper, fmt::format("{}_{}", helper.name, type), type);
  }
  return text;
}

std::string_view value_type(DType type) {
  switch (type) {
    case DType::I32: return "int";
    case DType::I4: return "i8";
    case DType::U4: return "u8";
    case DType::F16:
    case DType::BF16:
    case DType::F32: return "float";
    case DType::F64: return "double";
    default: return name_of(is_float8(type) ? DType::U8 : type);
  }
}

std::string_view element_type(DType type) {
  if (type == DType::Bool || type == DType::I4) return "u8";
  return is_half(type) ? "u16" : value_type(type);
}

}  // namespace lw::codegen
