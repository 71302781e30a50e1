#include "compiler/rules/gpu/block_tile.h"

#include <algorithm>
#include <cmath>

#include "compiler/cycles/device_model.h"

namespace lw::rules {
namespace {

constexpr int64_t kMostThreads = 512;
// More would only be slow to compile, and overflow the instruction cache.
constexpr int64_t kMostUnrolledSteps = 1024;

/// Whether tiles of `tile` cover `extent` with at most half as much again.
template <typename Number>
auto covers_closely(const Number& tile, int64_t extent) {
  return ceil_div(Number(extent), tile) * tile * 2 <= extent * 3;
}

void add_side(cycles::LaunchWork& work, const TileSide<int64_t>& tile, const ProductSize::Side& side,
              double depth, double steps) {
  const auto loads = static_cast<double>(tile.in_thread()) * steps;
  // Runs of one are read along the depth, if the operand lies that way.
  const double width =
      tile.run == 1 && side.is_fetched_by_depth ? kVectorElements : static_cast<double>(tile.run);
  const double fetched = static_cast<double>(tile.in_block()) * depth / work.threads;
  const bool is_transposed = side.is_fetched_by_depth && tile.run > 1;
  const double vectors = fetched / static_cast<double>(side.width);
  work.instructions +=
      (loads / width) + (cycles::kInstructionsPerFetch * vectors) + (is_transposed ? fetched : vectors);
  work.shared_cycles += (loads / std::min(width, 2.0)) + (fetched * (is_transposed ? 2 : 1));
}

double cycles_of(const BlockTile<int64_t>& tile, const ProductSize& size, const Gpu& gpu) {
  const auto number = [](int64_t value) { return static_cast<double>(value); };
  const double fills = number(ceil_div(size.depth / tile.parts, tile.depth()));
  const double sums = number(tile.sums());
  const double results = sums * number(tile.threads() / tile.partners);
  cycles::LaunchWork work{
      .blocks = number(size.batch * tile.parts) * number(ceil_div(size.rows.extent, tile.rows.in_block())) *
                number(ceil_div(size.columns.extent, tile.columns.in_block())),
      .threads = number(tile.threads()),
      .registers = number(tile.registers(size)),
      .instructions =
          sums * ((fills * number(tile.steps)) + (cycles::kInstructionsPerFetch / number(tile.columns.run))),
      .barriers = fills,
      .stalls = 2,
      .hidden_stalls = fills - 1,
      .shared_bytes = number(2 * size.element_bytes * tile.fetched()),
      .moved_bytes = number(size.element_bytes) * ((fills * number(tile.fetched())) + results)};
  add_side(work, tile.rows, size.rows, fills * number(tile.depth()), fills * number(tile.steps));
  add_side(work, tile.columns, size.columns, fills * number(tile.depth()), fills * number(tile.steps));
  cycles::add_combining(work, sums, number(tile.partners));
  if (tile.parts == 1) return cycles::launch_cycles(work, gpu);
  // Each part is read again.
  return cycles::launch_cycles(work, gpu) +
         cycles::launch_cycles({.blocks = work.blocks, .moved_bytes = number(size.element_bytes) * results},
                               gpu) -
         cycles::kLaunchCycles;
}

std::vector<TileSide<int64_t>> sides_among(const TileChoices::Side& choices, int64_t extent) {
  std::vector<TileSide<int64_t>> sides;
  for (const int64_t copies : choices.copies) {
    for (const int64_t threads : choices.threads) {
      for (const int64_t run : choices.run) {
        if (covers_closely(copies * threads * run, extent)) sides.push_back({copies, threads, run});
      }
    }
  }
  return sides;
}

}  // namespace

template <typename Number>
Number BlockTile<Number>::registers(const ProductSize& size) const {
  // The operands of two steps, and the next fill.
  const Number values =
      sums() + (rows.in_thread() + columns.in_thread()) * 2 + ceil_div(fetched(), threads());
  return values * ceil_div(size.element_bytes, 4) + cycles::kIndexRegisters;
}

template <typename Number>
Number BlockTile<Number>::shared_bytes(const ProductSize& size) const {
  const Number gaps = (rows.in_block() + depth() * 2) * kRowGap;
  const Number combined = sums() * threads() * ceil_div(partners - 1, partners);
  return ((fetched() + gaps) * 2 + combined) * size.element_bytes;
}

// A double buffer's values stay in registers only if a thread's turns at fetching are unrolled.
template <typename Number>
auto BlockTile<Number>::conditions(const ProductSize& size, const Gpu& gpu) const
    -> std::array<decltype(Number(0) < Number(1)), 11> {
  return {
      covers_closely(rows.in_block(), size.rows.extent),
      covers_closely(columns.in_block(), size.columns.extent),
      rows.in_thread() <= 16,
      threads() >= gpu.warp && threads() <= std::min(kMostThreads, gpu.max_threads),
      sums() * steps <= kMostUnrolledSteps,
      rows.in_block() * depth() <= threads() * (step::Cooperate::kMostUnrolledTurns * size.rows.width),
      columns.in_block() * depth() <= threads() * (step::Cooperate::kMostUnrolledTurns * size.columns.width),
      registers(size) <= gpu.max_registers_per_thread,
      registers(size) * threads() <= gpu.registers,
      shared_bytes(size) <= gpu.max_shared_bytes,
      depth() * parts * 2 <= size.depth * 3};
}

template struct BlockTile<Expr>;

std::optional<RatedTile> best_tile(const ProductSize& size, const Gpu& gpu, const TileChoices& choices) {
  std::optional<RatedTile> best;
  const auto rate = [&](const BlockTile<int64_t>& tile) {
    if (std::ranges::count(tile.conditions(size, gpu), false) > 0) return;
    if (const double cycles = cycles_of(tile, size, gpu); !best || cycles < best->cycles)
      best = {tile, cycles};
  };
  const std::vector<TileSide<int64_t>> all_columns = sides_among(choices.columns, size.columns.extent);
  for (const TileSide<int64_t>& rows : sides_among(choices.rows, size.rows.extent)) {
    for (const TileSide<int64_t>& columns : all_columns) {
      for (const int64_t partners : choices.partners) {
        for (const int64_t steps : choices.steps) {
          for (const int64_t parts : choices.parts) rate({rows, columns, partners, steps, parts});
        }
      }
    }
  }
  return best;
}

}  // namespace lw::rules
