#include <stdint.h>

enum { H = 1080, W = 1920 };

static const uint16_t taps[5] = {1, 4, 6, 4, 1};

static inline int nearest_row(int y) { return y < 0 ? 0 : y < H ? y : H - 1; }

void blur_u8(const uint8_t image[restrict][W], uint8_t out[restrict][W]) {
#pragma omp parallel for
  for (int y = 0; y < H; ++y) {
    const uint8_t* rows[5];
    for (int r = 0; r < 5; ++r) rows[r] = image[nearest_row(y + r - 2)];

    /* The sums down the columns, with each edge repeated twice. */
    uint16_t down[W + 4];
    for (int x = 0; x < W; ++x) {
      uint16_t sum = 0;
      for (int r = 0; r < 5; ++r) sum += taps[r] * rows[r][x];
      down[x + 2] = sum;
    }
    down[0] = down[1] = down[2];
    down[W + 3] = down[W + 2] = down[W + 1];

    for (int x = 0; x < W; ++x) {
      uint16_t sum = 128;
      for (int s = 0; s < 5; ++s) sum += taps[s] * down[x + s];
      out[y][x] = sum >> 8;
    }
  }
}
