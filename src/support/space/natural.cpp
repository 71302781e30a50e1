#include "support/space/natural.h"

#include <algorithm>
#include <cmath>

namespace lw::space {

Natural random_below(const Natural& bound, std::mt19937_64& random) {
  if (bound.fits_ulong_p())
    return std::uniform_int_distribution<unsigned long>(0, bound.get_ui() - 1)(random);
  constexpr size_t kWordBits = 64;
  const size_t bits = mpz_sizeinbase(bound.get_mpz_t(), 2);
  const size_t words = (bits + kWordBits - 1) / kWordBits;
  Natural drawn;
  do {
    drawn = 0;
    for (size_t word = 0; word < words; ++word) drawn = (drawn << kWordBits) + random();
    drawn >>= (words * kWordBits) - bits;
  } while (drawn >= bound);
  return drawn;
}

Natural part_of(const Natural& whole, double share) {
  // In floating point while that is exact, so that 0.1 of 10 is 1.
  constexpr int kExactBits = 53;
  long exponent = 0;
  const double mantissa = mpz_get_d_2exp(&exponent, whole.get_mpz_t());
  const int kept = static_cast<int>(std::min<long>(exponent, kExactBits));
  return Natural(std::ceil(share * std::ldexp(mantissa, kept))) << (exponent - kept);
}

}  // namespace lw::space
