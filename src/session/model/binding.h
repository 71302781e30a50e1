#pragma once

#include <span>
#include <vector>

#include "session/model/model.h"
#include "session/model/variation.h"

namespace lw::model {

/// Refuses an entry of `options.shapes` or `options.dims` that none of the models has a use for, or whose
/// value cannot be a size.
void check_shape_options(const Options& options, std::span<const Model* const> models);

/// The caller's arrays in the model's order. Refuses a wrong name or type, and a missing input.
std::vector<const Array*> arrange_inputs(const Model& model, const NamedArrays& given);

/// Whether `options` alone decide a plan. Refuses shapes that the model does not allow.
bool settles_plan(const Model& model, const Options& options);

/// The shape of every input: from the array given for it, else from `options`, else from dimensions of the
/// same name in other inputs. A range gives its typical size. Refuses what the model does not allow, and
/// names the option that would settle a shape that stays open.
std::vector<Shape> bind_shapes(const Model& model, const Options& options, const NamedArrays& given);

/// The same checks for a model that has a flow. An optional input that is not given is absent.
std::vector<loopwright::Value> arrange_values(const Model& model, const loopwright::NamedValues& given);

/// For each input, what the model and `options` say of its sizes.
std::vector<Variations> input_variations(const Model& model, const Options& options);

}  // namespace lw::model
