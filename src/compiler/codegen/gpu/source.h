#pragma once

#include "compiler/codegen/gpu/dialect.h"
#include "compiler/lower/program.h"

namespace lw::codegen {

/// One kernel of a source. For each of `buffers` it takes a pointer and an i64 offset in elements; then the
/// same for a Fault, if it checks indices.
struct GpuEntry {
  std::string name;
  int64_t blocks = 0;
  int64_t threads = 0;
  int64_t shared_bytes = 0;
  /// Into `Program::buffers`.
  std::vector<size_t> buffers;
  bool checks_indices = false;
};

struct GpuSource {
  std::string text;
  std::vector<GpuEntry> prepare;
  std::vector<GpuEntry> run;
};

/// Whether every argument starts at a multiple of kGpuVectorBytes. Other buffers always do.
enum class Arguments : std::uint8_t { Aligned, Anywhere };

/// A kernel for each launch of a program that was lowered for a GPU.
GpuSource gpu_source(const lower::Program& program, Dialect dialect,
                     Arguments arguments = Arguments::Aligned);

}  // namespace lw::codegen
