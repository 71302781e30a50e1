#pragma once

#include <memory>

#include "session/engine/executable.h"

namespace lw::engine {

/// In [-1, 1), or in [1/8, 1).
enum class Floats : std::uint8_t { Signed, Positive };

/// `given`, and seeded values for the other inputs. Integers are 0 or 1, to pass as indices and masks.
NamedArrays complete_inputs(const model::Model& model, const Options& options, NamedArrays given,
                            Floats floats = Floats::Signed);

/// A table of one row has no index 1. Zeroes those generated integers of `all` with which a run fails, and
/// throws the run's Error if that does not help.
void bring_indices_into_range(const model::Model& model, const std::shared_ptr<const Executable>& executable,
                              const NamedArrays& given, NamedArrays& all);

}  // namespace lw::engine
