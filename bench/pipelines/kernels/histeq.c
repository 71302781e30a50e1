#include <stdint.h>

enum { PIXELS = 1080 * 1920, LEVELS = 256 };

void histeq(const uint8_t image[restrict], uint8_t out[restrict]) {
  int counts[LEVELS] = {0};
  for (int i = 0; i < PIXELS; ++i) ++counts[image[i]];

  uint8_t table[LEVELS];
  int so_far = 0;
  for (int level = 0; level < LEVELS; ++level) {
    so_far += counts[level];
    table[level] = so_far * 255 / PIXELS;
  }

#pragma omp parallel for
  for (int i = 0; i < PIXELS; ++i) out[i] = table[image[i]];
}
