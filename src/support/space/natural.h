#pragma once

#include <gmpxx.h>

#include <random>

#include "support/space/api.h"

namespace lw::space {

/// A Count to calculate with.
using Natural = mpz_class;

inline Natural to_natural(const Count& count) { return Natural(count.text()); }
inline Count to_count(const Natural& number) { return Count::parse(number.get_str()); }

/// Uniform in [0, bound).
Natural random_below(const Natural& bound, std::mt19937_64& random);

/// `share * whole`, rounded up.
Natural part_of(const Natural& whole, double share);

}  // namespace lw::space
