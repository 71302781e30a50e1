#pragma once

#include "base/array.h"

namespace lw {

/// Copies the elements that two arrays of one type and rank both have.
void copy_corner(const Array& from, const Array& to);

}  // namespace lw
