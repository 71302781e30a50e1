#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/gemm_form.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/row_loops.h"
#include "compiler/rules/rules.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// More would only crowd the cache.
constexpr int64_t kMostBatchRows = 32;
// The points of a transform lie far apart, and the processor fetches ahead only along a run of several lines.
constexpr int64_t kLinesPerStrip = 4;

class ChainTiler {
 public:
  ChainTiler(Draft draft, const Stage& reader, const TransformChain& chain, const ReaderLoops& loops)
      : draft_(std::move(draft)),
        reader_(reader),
        chain_(chain),
        loops_(loops),
        lanes_(draft_.lanes(reader.values[0].type())),
        strip_(draft_.hole({Kind::Vector, reader.name()}, "lines", {1, 2, 4, 8}, kLinesPerStrip) *
               (LW_ALIGNMENT / size_of(reader.values[0].type()))) {
    const Halves columns = split(draft_, loops.columns, strip_);
    step::Reorder order{{columns.outer}};
    order.loops.insert(order.loops.end(), loops.inner.begin(), loops.inner.end());
    draft_.add(order);
    draft_.add(step::Vectorize{columns.inner});
    strips_ = columns.outer;
    // Before the fusion, after which the simplifier may no longer see that an iteration reads just one row.
    attach(chain.after, strips_);
    rows_ = loops.rows.size() == 1 ? loops.rows.front() : loops.rows.back().dot("all");
    if (loops.rows.size() > 1) draft_.add(step::Fuse{loops.rows, rows_});
  }

  /// Each thread takes batches of rows through all the stages.
  Draft in_batches(int64_t suggested) && {
    const int64_t rows = chain_.rows().extent;
    const Expr batches = draft_.hole({Kind::Parallel, reader_.name()}, "batches",
                                     ladder(std::min(rows, 4 * suggested)), suggested);
    const Symbol batch = split(draft_, rows_, ceil_div(rows, batches)).outer;
    step::Parallel parallel{loops_.outer};
    parallel.loops.push_back(batch);
    draft_.add(parallel);

    const double cycles_before = draft_.estimated_cycles;
    draft_.add(step::ComputeAt{chain_.product.name(), batch});
    const auto [gemm, tiling] = batch_product(ceil_div(rows, suggested));
    tile_product(draft_, gemm, tiling);
    draft_.scheduled.insert(chain_.product.name());
    draft_.estimated_cycles = cycles_before + (tiling.cycles * static_cast<double>(suggested));

    draft_.add(step::ComputeAt{chain_.before.front().name(), batch});
    attach(std::span(chain_.before).subspan(1), arrange(chain_.before.front()).back());
    return std::move(draft_);
  }

  /// The threads share the transforms by rows, and the product by its weights, which are then read once.
  Draft in_three_passes() && {
    std::vector<Symbol> loops = loops_.outer;
    loops.insert(loops.end(), {rows_, strips_});
    share_out(reader_.name(), loops, chain_.after);
    loops = arrange(chain_.before.front());
    share_out(chain_.before.front().name(), loops, chain_.before);
    attach(std::span(chain_.before).subspan(1), loops.back());
    return std::move(draft_);
  }

  /// The count that keeps the threads most evenly busy.
  [[nodiscard]] int64_t best_batches() const {
    const int64_t rows = chain_.rows().extent;
    const int64_t threads = draft_.target().threads;
    std::vector<int64_t> counts{std::max(threads, ceil_div(rows, kMostBatchRows))};
    for (int64_t size = kMostBatchRows; size >= kFewestBatchRows; --size) {
      if (rows / size > counts.back()) counts.push_back(rows / size);
    }
    return std::ranges::min(counts, {}, [&](int64_t batches) {
      return static_cast<double>(ceil_div(batches, threads)) *
             batch_product(ceil_div(rows, batches)).tiling.cycles;
    });
  }

 private:
  [[nodiscard]] RatedGemm batch_product(int64_t rows) const {
    Stage part = chain_.product;
    part.axes[part.axes.size() - 2].extent = rows;
    GemmForm gemm = as_gemm(draft_, part, chain_.columns());
    cycles::Tiling tiling = cycles::choose_tiling(gemm.product, draft_.target());
    tiling.column_tiles_outer = true;
    return {std::move(gemm), tiling};
  }

  /// Orders a transform's loops, and returns those outside one row's strip.
  std::vector<Symbol> arrange(const Stage& stage) {
    const auto first_outer = stage.axes.begin() + std::ssize(chain_.after);
    std::vector<Symbol> outer = loop_names(stage, {first_outer, stage.axes.end() - 1});
    const Halves strips = split(draft_, loop_name(stage, stage.axes.back()), strip_);
    outer.push_back(strips.outer);
    step::Reorder order{outer};
    const auto append = [&](const std::vector<Symbol>& loops) {
      order.loops.insert(order.loops.end(), loops.begin(), loops.end());
    };

    // With one vector at a time, the sums and the table's entries fit the registers.
    const Halves vectors = split(draft_, strips.inner, lanes_);
    const std::vector<Axis> unrolled = draft_.hinted_axes(stage, Hint::Kind::Unroll);
    append(loop_names(stage, without({stage.axes.begin(), first_outer}, unrolled)));
    append({vectors.outer});
    append(loop_names(stage, reduction_axes(stage)));
    append(loop_names(stage, without(unrolled, reduction_axes(stage))));
    append({vectors.inner});
    draft_.add(order);
    if (!unrolled.empty()) draft_.add(step::Unroll{loop_names(stage, unrolled)});
    draft_.add(step::Vectorize{vectors.inner});
    draft_.scheduled.insert(stage.name());
    return outer;
  }

  void attach(std::span<const Stage> stages, Symbol site) {
    for (const Stage& stage : stages) {
      draft_.add(step::ComputeAt{stage.name(), site});
      arrange(stage);
    }
  }

  /// The last loop, over strips, is shared out only if the rows are too few.
  void share_out(Symbol stage, std::vector<Symbol> loops, const std::vector<Stage>& transforms) {
    double cycles = 0;
    for (const Stage& each : transforms)
      cycles += points_of(each.axes) / static_cast<double>(lanes_) * kCyclesPerVector;
    draft_.estimated_cycles += cycles;
    const int64_t chunks = cycles::chunks_for(draft_.target(), cycles);
    if (chain_.rows().extent < chunks) return draft_.add(step::Parallel{loops});
    loops.pop_back();
    distribute(draft_, stage, loops, chunks);
  }

  Draft draft_;
  const Stage& reader_;
  const TransformChain& chain_;
  const ReaderLoops& loops_;
  int64_t lanes_;
  /// The columns that a transform takes at a time.
  Expr strip_;
  /// The reader's loops over rows and over strips.
  Symbol rows_;
  Symbol strips_;
};

}  // namespace

std::vector<Draft> tile_chain(const Draft& draft, const Block& block) {
  const std::optional<TransformChain> chain = chain_ending_in(draft, block.stage);
  if (!chain) return {};
  Draft prepared = draft;
  const std::optional<ReaderLoops> loops = loop_over_rows(prepared, block.stage, *chain);
  if (!loops) return {};

  const ChainTiler tiler(std::move(prepared), block.stage, *chain, *loops);
  std::vector<Draft> result;
  if (chain->has_batch_for_each(draft.target().threads))
    result.push_back(ChainTiler(tiler).in_batches(tiler.best_batches()));
  result.push_back(ChainTiler(tiler).in_three_passes());
  return result;
}

}  // namespace lw::rules
