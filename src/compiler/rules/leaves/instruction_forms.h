#pragma once

#include "compiler/rules/leaves/gemm_form.h"

namespace lw::rules {

/// The same form, once with each instruction of the target that can do its products.
std::vector<GemmForm> with_instructions(const Draft& draft, const GemmForm& gemm);

/// What it costs to bring the row operand into the type and the order that the form's instruction loads.
double cycles_to_prepare_rows(const Draft& draft, const GemmForm& gemm);

/// Does that. A copy that it adds is left for other rules to place.
void prepare_rows(Draft& draft, const GemmForm& gemm);

}  // namespace lw::rules
