// Fits a product to a matrix instruction. The instruction takes several steps of the innermost reduction axis
// at once, so those lie side by side in both operands. Weights keep their own type, and are widened in
// registers.
//
//   for i, j, k:                            =>  at load: Panels[j / 16, k / 2, j % 16, k % 2] = B[k, j]
//     C[i, j] += i32(A[i, k]) * i32(B[k, j])    for each block of rows: Rows[i, k] = i16(A[i, k])
//                                                 for each tile, k by 2: vpmaddwd

#include "compiler/rules/leaves/instruction_forms.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/schedule/operand_values.h"

namespace lw::rules {
namespace {

/// The one load of a factor that moves along the depth, if it does so a step at a time. Others are zero
/// points.
std::optional<Expr> load_along(const Expr& factor, const Axis& depth) {
  std::vector<Expr> loads = loads_in(factor);
  std::erase_if(loads, [&](const Expr& load) { return !mentions(load, depth.name); });
  if (loads.size() != 1 || contains(factor, Op::Select) || contains(factor, Op::CheckIndex))
    return std::nullopt;
  const std::vector<Expr>& indices = loads.front().args();
  const auto moves = [&](const Expr& index) { return mentions(index, depth.name); };
  if (std::ranges::count_if(indices, moves) != 1 ||
      Linear::of(*std::ranges::find_if(indices, moves)).slope(depth.name) != 1)
    return std::nullopt;
  return loads.front();
}

bool needs_retyping(const LoopTree& tree, const GemmForm& gemm, const Expr& rows) {
  const DType type = gemm.product.instruction->row_type;
  return size_of(rows.type()) != size_of(type) && holds_values(type, rows, tree);
}

bool needs_transposing(const LoopTree& tree, const GemmForm& gemm, const Expr& rows) {
  return stride_along(tree, rows, gemm.depth()) != 1;
}

/// Whether the rows are a temporary that can be stored as this product alone wants it.
bool owns_rows(const Draft& draft, const Expr& rows) {
  const LoopTree& tree = draft.tree();
  if (!tree.storage.contains(rows.name()) || draft.scheduled.contains(rows.name())) return false;
  const Stage& source = tree.find_block(rows.name()).block->stage;
  return source.outputs.size() == 1 && !source.is_recurrence() && tree.readers_of(source).size() == 1;
}

bool has_even_rows(const LoopTree& tree, const GemmForm& gemm, const Expr& rows) {
  for (size_t d = 1; d < gemm.rows.size(); ++d) {
    const std::optional<int64_t> inner = stride_along(tree, rows, gemm.rows[d]);
    if (!inner || stride_along(tree, rows, gemm.rows[d - 1]) != *inner * gemm.rows[d].extent) return false;
  }
  return true;
}

}  // namespace

std::vector<GemmForm> with_instructions(const Draft& draft, const GemmForm& gemm) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = gemm.stage;
  const std::optional<Factors> factors = factors_of(stage, stage.values.front(), gemm.columns.name);
  if (!factors || reduction_axes(stage).empty() || draft.has_loop_hints(stage)) return {};
  const Axis depth = gemm.depth();
  const std::optional<Expr> rows = load_along(factors->row, depth);
  const std::optional<Expr> columns = load_along(factors->column, depth);
  if (!rows || !columns || depth.bound || depth.extent < 2 || !mentions(*columns, gemm.columns.name) ||
      columns->arg(dimension_along(*columns, depth)) != depth.var())
    return {};

  const std::optional<ScaledProduct> scaled = as_scaled_product(stage.values.front());
  if (scaled && scaled->scaling_mentions(depth.name)) return {};

  std::vector<GemmForm> forms;
  for (const Instruction* instruction : draft.target().instructions()) {
    if (!can_multiply(*instruction, *factors, tree) || (scaled && instruction->has_tiles())) continue;
    GemmForm form = gemm;
    form.row_operand = rows;
    cycles::Product& product = form.product;
    product.instruction = instruction;
    product.lanes = std::max(product.lanes, instruction->columns);
    // The sums of floats are seldom touched, and can wait in memory. Packed weights need registers to be
    // taken apart.
    product.spare_registers = instruction->spare_registers + (scaled ? 2 : 0);
    product.terms_per_step =
        static_cast<double>(depth.extent) / static_cast<double>(ceil_div(depth.extent, instruction->depth));
    product.has_even_rows = has_even_rows(tree, gemm, *rows);
    if (needs_retyping(tree, form, *rows))
      product.row_operand_bytes *=
          static_cast<double>(size_of(instruction->row_type)) / size_of(rows->type());
    if (copy_policy(tree, form, *columns) != Copy::Never) forms.push_back(std::move(form));
  }
  return forms;
}

double cycles_to_prepare_rows(const Draft& draft, const GemmForm& gemm) {
  const LoopTree& tree = draft.tree();
  if (!gemm.row_operand || is_known_at_load(tree, gemm.row_operand->name())) return 0;
  const Expr& rows = *gemm.row_operand;
  const auto elements = static_cast<double>(element_count(tree.tensor(rows.name()).shape));
  if (needs_transposing(tree, gemm, rows)) return elements;
  return needs_retyping(tree, gemm, rows) && !owns_rows(draft, rows)
             ? elements / static_cast<double>(gemm.product.lanes)
             : 0;
}

void prepare_rows(Draft& draft, const GemmForm& gemm) {
  if (!gemm.row_operand) return;
  const Expr& rows = *gemm.row_operand;
  const bool retypes = needs_retyping(draft.tree(), gemm, rows);
  if (!retypes && !needs_transposing(draft.tree(), gemm, rows)) return;

  const Shape strides = strides_of(draft.tree(), rows.name());
  std::vector<size_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t innermost = dimension_along(rows, gemm.depth());
  std::ranges::stable_sort(order, std::greater(), [&](size_t d) {
    return d == innermost ? -1 : strides[d] == 0 ? INT64_MAX : strides[d];
  });
  Symbol stored = rows.name();
  if (!owns_rows(draft, rows)) {
    stored = draft.fresh_tensor_name(stored.str() + "_rows");
    draft.add(step::CacheRead{rows.name(), gemm.stage.name(), stored});
  }
  draft.add(step::Layout{stored, {order.begin(), order.end()}});
  if (retypes) draft.add(step::Retype{stored, std::string(name_of(gemm.product.instruction->row_type))});
}

}  // namespace lw::rules
