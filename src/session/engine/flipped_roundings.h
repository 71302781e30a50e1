#pragma once

#include "session/engine/runner.h"

// A number that lies nearly halfway between two steps of a quantised tensor may round either way, depending
// on the order of the sum that gave it. Each later layer spreads such a flip, so two right runs can end far
// apart.

namespace lw::engine {

bool quantises(const graph::Plan& plan);

/// Whether two tensors agree within `tolerance` of the largest value, but for a few elements that are a few
/// steps apart.
bool agree_but_for_flips(const Array& actual, const Array& expected, double tolerance);

/// Runs both again. Wherever both store a quantised tensor, and agree on it but for flips, the reference goes
/// on from the other's. Returns the reference's first call at which they do not agree so.
std::optional<size_t> follow_roundings(const Runner& actual, const Runner& reference);

}  // namespace lw::engine
