enum { H = 1080, W = 1920 };

static float blend(float before, float here) { return (0.9F * before) + (0.1F * here); }

void iir_blur(const float in[restrict][W], float out[restrict][W]) {
  for (int x = 0; x < W; ++x) out[0][x] = in[0][x];
  for (int y = 1; y < H; ++y) {
    for (int x = 0; x < W; ++x) out[y][x] = blend(out[y - 1][x], in[y][x]);
  }
  for (int y = H - 2; y >= 0; --y) {
    for (int x = 0; x < W; ++x) out[y][x] = blend(out[y + 1][x], out[y][x]);
  }
#pragma omp parallel for
  for (int y = 0; y < H; ++y) {
    for (int x = 1; x < W; ++x) out[y][x] = blend(out[y][x - 1], out[y][x]);
    for (int x = W - 2; x >= 0; --x) out[y][x] = blend(out[y][x + 1], out[y][x]);
  }
}
