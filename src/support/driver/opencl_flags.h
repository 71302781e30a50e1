#pragma once

namespace lw::driver {

/// Without this flag OpenCL lets a division be off by 2.5 ulp, and a root by 3. It is passed on only to a
/// device that has it, since any other would refuse the program.
inline constexpr const char* kCorrectlyRoundedDivideSqrt = "-cl-fp32-correctly-rounded-divide-sqrt";

}  // namespace lw::driver
