#pragma once

#include "support/base/array.h"

namespace lw::engine {

/// Copies the elements that two arrays of one type and rank both have.
void copy_corner(const Array& from, const Array& to);

}  // namespace lw::engine
