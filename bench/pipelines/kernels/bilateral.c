#include <string.h>

enum { H = 1024, W = 1536, GH = H / 8 + 5, GW = W / 8 + 5, Z = 16 };

static const float taps[5] = {1, 4, 6, 4, 1};

static float grid[GH][GW][Z][2];
static float blur_z[GH][GW][Z - 4][2];
static float blur_x[GH][GW - 4][Z - 4][2];
static float blur_y[GH - 4][GW - 4][Z - 4][2];

static inline float clamp_to_unit(float value) {
  const float positive = value > 0 ? value : 0;
  return positive < 1 ? positive : 1;
}

static void fill_grid(const float image[restrict][W]) {
  memset(grid, 0, sizeof grid);
#pragma omp parallel for
  for (int a = 0; a < H / 8; ++a)
    for (int y = 8 * a; y < 8 * a + 8; ++y)
      for (int x = 0; x < W; ++x) {
        const float value = clamp_to_unit(image[y][x]);
        float* cell = grid[a + 2][x / 8 + 2][(int)(value * 10 + 0.5f) + 2];
        cell[0] += value;
        cell[1] += 1;
      }
}

static void blur_grid(void) {
#pragma omp parallel for
  for (int a = 0; a < GH; ++a)
    for (int b = 0; b < GW; ++b)
      for (int z = 0; z < Z - 4; ++z)
        for (int c = 0; c < 2; ++c) {
          float sum = 0;
          for (int k = 0; k < 5; ++k) sum += taps[k] * grid[a][b][z + k][c];
          blur_z[a][b][z][c] = sum;
        }
#pragma omp parallel for
  for (int a = 0; a < GH; ++a)
    for (int b = 0; b < GW - 4; ++b)
      for (int z = 0; z < Z - 4; ++z)
        for (int c = 0; c < 2; ++c) {
          float sum = 0;
          for (int k = 0; k < 5; ++k) sum += taps[k] * blur_z[a][b + k][z][c];
          blur_x[a][b][z][c] = sum;
        }
#pragma omp parallel for
  for (int a = 0; a < GH - 4; ++a)
    for (int b = 0; b < GW - 4; ++b)
      for (int z = 0; z < Z - 4; ++z)
        for (int c = 0; c < 2; ++c) {
          float sum = 0;
          for (int k = 0; k < 5; ++k) sum += taps[k] * blur_x[a + k][b][z][c];
          blur_y[a][b][z][c] = sum;
        }
}

static void interpolate(const float image[restrict][W], float out[restrict][W]) {
#pragma omp parallel for
  for (int y = 0; y < H; ++y)
    for (int x = 0; x < W; ++x) {
      const float level = clamp_to_unit(image[y][x]) * 10;
      const int z = (int)level;
      const float yf = y % 8 / 8.0f, xf = x % 8 / 8.0f, zf = level - z;
      float sums[2] = {0, 0};
      for (int p = 0; p < 2; ++p)
        for (int q = 0; q < 2; ++q)
          for (int u = 0; u < 2; ++u)
            for (int c = 0; c < 2; ++c)
              sums[c] += (p ? yf : 1 - yf) * (q ? xf : 1 - xf) * (u ? zf : 1 - zf) *
                         blur_y[y / 8 + p][x / 8 + q][z + u][c];
      out[y][x] = sums[0] / sums[1];
    }
}

void bilateral(const float image[restrict][W], float out[restrict][W]) {
  fill_grid(image);
  blur_grid();
  interpolate(image, out);
}
