#include <stdint.h>

enum { H = 1080, W = 1920, STAGES = 8, MARGIN = 4 * STAGES };

/* The stages write to these in turn. */
static uint16_t between[2][(H + MARGIN) * (W + MARGIN)];

void stencil_chain(const uint16_t* image, uint16_t* out) {
  for (int stage = 0; stage < STAGES; ++stage) {
    const int height = H + MARGIN - 4 * (stage + 1), width = W + MARGIN - 4 * (stage + 1);
    const uint16_t* restrict from = stage == 0 ? image : between[(stage - 1) % 2];
    uint16_t* restrict to = stage == STAGES - 1 ? out : between[stage % 2];
#pragma omp parallel for
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x) {
        uint16_t sum = 0;
#pragma GCC unroll 5
        for (int r = 0; r < 5; ++r)
#pragma GCC unroll 5
          for (int s = 0; s < 5; ++s) sum += (r + 1) * (s + 1) * from[(long)(y + r) * (width + 4) + x + s];
        to[(long)y * width + x] = sum;
      }
  }
}
