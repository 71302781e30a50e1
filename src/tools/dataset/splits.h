#pragma once

#include <cstdint>

#include "tools/dataset/dataset.h"

namespace lw::dataset {

enum class Split : std::uint8_t {
  Training,
  Validation,
  /// Of a held-out network, at the batch and size at which it is scored.
  HeldOut,
  /// Of a held-out network at another size, so neither learnt from nor scored.
  Unused,
};

/// Whether it is a held-out network at the batch and size at which that is scored.
bool is_scored(const Use& use);

/// For each task's key. Tasks that compute the same share a split, whatever their strides and other variants.
std::map<std::string, Split> splits_of(const Dataset& dataset);

}  // namespace lw::dataset
