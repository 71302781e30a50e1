// AMX. All eight tiles keep their full shape, so one configuration serves every kernel. Four hold sums, two
// hold rows and two hold panels. What is not a whole tile in memory passes through a buffer on the stack.

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>

#include "compiler/codegen/cpu/emit_operation.h"
#include "compiler/codegen/cpu/matrix_unit.h"
#include "compiler/codegen/cpu/operand_vectors.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/traverse.h"

namespace lw::codegen {
namespace {

constexpr int64_t kLines = 16;
constexpr int64_t kLineBytes = 64;
constexpr int64_t kFirstTileOfRows = kTilesAlongSide * kTilesAlongSide;
constexpr int64_t kFirstTileOfPanels = kFirstTileOfRows + kTilesAlongSide;

/// Where the lines of a tile lie.
struct TilePlace {
  llvm::Value* start;
  int64_t pitch_bytes;
};

class TileUnit final : public MatrixUnit {
 public:
  TileUnit(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& tile)
      : ir_(ir), scope_(scope), tile_(tile), bands_(ceil_div(std::ssize(tile.rows), kLines)) {
    for (int64_t band = 0; band < bands_; ++band) {
      for (int64_t block = 0; block < tile.blocks(); ++block) {
        const std::vector<Expr> lines = sums_of(band, block);
        const int64_t lanes = tile.columns_in(block);
        load(tile_of_sums(band, block), lines, lanes, [&](int64_t line) {
          return padded_vector(ir_, scope_, lines[line], lanes, tile.instruction->columns);
        });
      }
    }
  }

  void multiply(const lower::Multiply& multiply) override {
    const Instruction& instruction = *multiply.instruction;
    const llvm::Intrinsic::ID id = llvm::Function::lookupIntrinsicID(instruction.intrinsic);
    for (int64_t band = 0; band < bands_; ++band) {
      const auto rows = std::span(multiply.rows).subspan(band * kLines, lines_in(band));
      load(kFirstTileOfRows + band, rows, multiply.depth, [&](int64_t line) {
        return padded_vector(ir_, scope_, rows[line], multiply.depth, instruction.depth);
      });
      for (int64_t block = 0; block < multiply.blocks(); ++block) {
        if (band == 0) {
          load(kFirstTileOfPanels + block,
               std::span(multiply.panels).subspan(block * multiply.groups(), multiply.groups()),
               multiply.columns_in(block) * multiply.steps_in(multiply.groups() - 1),
               [&](int64_t group) { return padded_panel(ir_, scope_, multiply, block, group); });
        }
        ir_.CreateIntrinsic(id, {},
                            {ir_.getInt8(tile_of_sums(band, block)), ir_.getInt8(kFirstTileOfRows + band),
                             ir_.getInt8(kFirstTileOfPanels + block)});
      }
    }
  }

  void release() override {
    llvm::Type* line_type = llvm::FixedVectorType::get(register_type(ir_, tile_.instruction->sum_type),
                                                       tile_.instruction->columns);
    for (int64_t band = 0; band < bands_; ++band) {
      for (int64_t block = 0; block < tile_.blocks(); ++block) {
        const std::optional<TilePlace> whole = whole_tile(sums_of(band, block), tile_.columns_in(block));
        const TilePlace place = whole ? *whole : new_buffer();
        move(llvm::Intrinsic::x86_tilestored64, tile_of_sums(band, block), place);
        for (int64_t line = 0; !whole && line < lines_in(band); ++line)
          store_sums(ir_, scope_, tile_, (band * kLines) + line, block,
                     ir_.CreateLoad(line_type, line_of(place, line)), 0);
      }
    }
  }

 private:
  static int64_t tile_of_sums(int64_t band, int64_t block) { return (band * kTilesAlongSide) + block; }

  /// A band is one tile's worth of rows.
  [[nodiscard]] int64_t lines_in(int64_t band) const {
    return std::min(kLines, std::ssize(tile_.rows) - (band * kLines));
  }

  [[nodiscard]] std::vector<Expr> sums_of(int64_t band, int64_t block) const {
    std::vector<Expr> lines;
    lines.reserve(kLines);
    for (int64_t line = 0; line < lines_in(band); ++line)
      lines.push_back(sums_in(tile_, (band * kLines) + line, block));
    return lines;
  }

  /// Nothing unless the lines are all there, are full, and lie evenly spaced in one buffer. `lanes` is of the
  /// last.
  std::optional<TilePlace> whole_tile(std::span<const Expr> lines, int64_t lanes) {
    const Expr& first = lines.front();
    const auto is_contiguous = [&](const Expr& line) {
      return line.is_load() && line.name() == first.name() &&
             Linear::of(line.arg(0)).slope(lower::lane()) == 1;
    };
    if (std::ssize(lines) < kLines || lanes * size_of(first.type()) < kLineBytes ||
        !std::ranges::all_of(lines, is_contiguous))
      return std::nullopt;
    const int64_t pitch = Linear::of(lines[1].arg(0) - first.arg(0)).constant;
    for (int64_t line = 1; line < kLines; ++line) {
      const Linear distance = Linear::of(lines[line].arg(0) - first.arg(0));
      if (!distance.terms.empty() || distance.constant != line * pitch) return std::nullopt;
    }
    return TilePlace{
        ExprEmitter(ir_, scope_).address(first.name(), substitute(first.arg(0), {{lower::lane(), 0}})),
        pitch * size_of(first.type())};
  }

  TilePlace new_buffer() {
    llvm::BasicBlock& start = ir_.GetInsertBlock()->getParent()->getEntryBlock();
    llvm::AllocaInst* buffer = llvm::IRBuilder<>(&start, start.begin())
                                   .CreateAlloca(llvm::ArrayType::get(ir_.getInt8Ty(), kLines * kLineBytes));
    buffer->setAlignment(llvm::Align(kLineBytes));
    return {buffer, kLineBytes};
  }

  llvm::Value* line_of(const TilePlace& place, int64_t line) {
    return ir_.CreatePtrAdd(place.start, ir_.getInt64(line * place.pitch_bytes));
  }

  void move(llvm::Intrinsic::ID load_or_store, int64_t tile, const TilePlace& place) {
    ir_.CreateIntrinsic(load_or_store, {}, {ir_.getInt8(tile), place.start, ir_.getInt64(place.pitch_bytes)});
  }

  /// `padded` gives a line as a full vector.
  void load(int64_t tile, std::span<const Expr> lines, int64_t lanes,
            const std::function<llvm::Value*(int64_t)>& padded) {
    const std::optional<TilePlace> whole = whole_tile(lines, lanes);
    const TilePlace place = whole ? *whole : new_buffer();
    llvm::Value* zeros =
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(ir_.getInt8Ty(), kLineBytes));
    for (int64_t line = 0; !whole && line < kLines; ++line)
      ir_.CreateStore(line < std::ssize(lines) ? padded(line) : zeros, line_of(place, line));
    move(llvm::Intrinsic::x86_tileloadd64, tile, place);
  }

  llvm::IRBuilder<>& ir_;
  const Scope& scope_;
  const lower::Multiply& tile_;
  int64_t bands_;
};

}  // namespace

std::unique_ptr<MatrixUnit> hold_in_tiles(llvm::IRBuilder<>& ir, const Scope& scope,
                                          const lower::Multiply& multiply) {
  return std::make_unique<TileUnit>(ir, scope, multiply);
}

void configure_tiles(llvm::IRBuilder<>& ir) {
  constexpr size_t kTiles = 8;
  constexpr size_t kFirstWidth = 16;
  constexpr size_t kFirstHeight = 48;
  // The first byte names the palette. Each width takes two bytes, and each height one.
  std::array<std::uint8_t, kLineBytes> bytes{1};
  for (size_t tile = 0; tile < kTiles; ++tile) {
    bytes[kFirstWidth + (2 * tile)] = kLineBytes;
    bytes[kFirstHeight + tile] = kLines;
  }
  llvm::Value* shapes = ir.CreateGlobalString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  ir.CreateIntrinsic(llvm::Intrinsic::x86_ldtilecfg, {}, {shapes});
}

void release_tiles(llvm::IRBuilder<>& ir) { ir.CreateIntrinsic(llvm::Intrinsic::x86_tilerelease, {}, {}); }

}  // namespace lw::codegen
