#include <algorithm>
#include <array>

#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

constexpr std::array<std::string_view, 5> kBuffers = {"buffer0", "buffer1", "buffer2", "buffer3", "buffer4"};

struct Reuse {
  enum class Kind : std::uint8_t { Absent, Loop, Serial, None };

  Kind kind = Kind::Absent;
  double iterations = 0;
  double bytes = 0;
  double count = 0;
};

struct BufferUse {
  bool reads = false;
  bool writes = false;
  double bytes = 0;
  double unique_bytes = 0;
  double lines = 0;
  double unique_lines = 0;
  double stride = 0;
  Reuse reuse;
};

Reuse reuse_of(const Statement& statement, const Access& access) {
  for (size_t depth = statement.levels.size(); depth-- > 0;) {
    if (access.levels[depth].moves) continue;
    return {Reuse::Kind::Loop, statement.iterations() / statement.entries[depth + 1],
            statement.working_set(depth + 1), statement.levels[depth].extent};
  }
  if (access.copies == 1) return {Reuse::Kind::None};
  return {Reuse::Kind::Serial, 1, statement.working_set(statement.levels.size()), access.copies - 1};
}

BufferUse use_of(const Statement& statement, const Access& access) {
  size_t depth = statement.levels.size();
  while (depth > 0 && !access.levels[depth - 1].moves) --depth;
  const double stride = depth == 0 ? 0 : std::abs(access.levels[depth - 1].stride);
  const double line_share = std::min(stride * access.element_bytes / kLineBytes, 1.0);
  return {.reads = access.reads,
          .writes = access.writes,
          .bytes = statement.iterations() * access.copies * access.element_bytes,
          .unique_bytes = access.levels[0].elements * access.element_bytes,
          .lines = std::max(statement.entries[depth] * line_share, 1.0),
          .unique_lines = access.levels[0].lines,
          .stride = stride,
          .reuse = reuse_of(statement, access)};
}

void add_buffer(Row& row, const BufferUse& use) {
  row.flag("read", use.reads && !use.writes);
  row.flag("write", use.writes && !use.reads);
  row.flag("update", use.reads && use.writes);
  row.size("bytes", use.bytes);
  row.size("unique_bytes", use.unique_bytes);
  row.size("lines", use.lines);
  row.size("unique_lines", use.unique_lines);
  row.flag("loop_reuse", use.reuse.kind == Reuse::Kind::Loop);
  row.flag("serial_reuse", use.reuse.kind == Reuse::Kind::Serial);
  row.flag("no_reuse", use.reuse.kind == Reuse::Kind::None);
  row.size("reuse_iterations", use.reuse.iterations);
  row.size("reuse_bytes", use.reuse.bytes);
  row.size("reuse_count", use.reuse.count);
  const double share = use.reuse.count > 0 ? 1 / use.reuse.count : 2;
  row.size("bytes_per_reuse", use.bytes * share);
  row.size("unique_bytes_per_reuse", use.unique_bytes * share);
  row.size("lines_per_reuse", use.lines * share);
  row.size("unique_lines_per_reuse", use.unique_lines * share);
  row.size("stride", use.stride);
}

}  // namespace

void add_buffers(Row& row, const Statement& statement) {
  for (size_t i = 0; i < kBuffers.size(); ++i) {
    row.group(kBuffers.at(i));
    add_buffer(row, i < statement.accesses.size() ? use_of(statement, statement.accesses[i]) : BufferUse{});
  }
}

}  // namespace lw::cost
