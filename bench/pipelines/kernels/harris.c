enum { H = 1080, W = 1920 };

static float gray[H + 4][W + 4];
static float ix[H + 2][W + 2], iy[H + 2][W + 2];

void harris(const float image[restrict][H + 4][W + 4], float out[restrict][W]) {
#pragma omp parallel for
  for (int y = 0; y < H + 4; ++y)
    for (int x = 0; x < W + 4; ++x)
      gray[y][x] = 0.299f * image[0][y][x] + 0.587f * image[1][y][x] + 0.114f * image[2][y][x];

#pragma omp parallel for
  for (int y = 0; y < H + 2; ++y)
    for (int x = 0; x < W + 2; ++x) {
      const float across = gray[y][x + 2] - gray[y][x] + 2 * (gray[y + 1][x + 2] - gray[y + 1][x]) +
                           gray[y + 2][x + 2] - gray[y + 2][x];
      const float down = gray[y + 2][x] - gray[y][x] + 2 * (gray[y + 2][x + 1] - gray[y][x + 1]) +
                         gray[y + 2][x + 2] - gray[y][x + 2];
      ix[y][x] = across * (1.0f / 12);
      iy[y][x] = down * (1.0f / 12);
    }

#pragma omp parallel for
  for (int y = 0; y < H; ++y)
    for (int x = 0; x < W; ++x) {
      float xx = 0, yy = 0, xy = 0;
      for (int r = 0; r < 3; ++r)
        for (int s = 0; s < 3; ++s) {
          const float across = ix[y + r][x + s], down = iy[y + r][x + s];
          xx += across * across;
          yy += down * down;
          xy += across * down;
        }
      out[y][x] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
    }
}
