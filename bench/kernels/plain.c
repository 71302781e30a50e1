/* The loop nests of the .lw files in this folder, as they are written there and at the same sizes. */

#include <math.h>
#include <string.h>

enum { TRANSPOSE = 4096, IMAGE = 2048, POINTS = 1024, COORDINATES = 128, NODES = 512 };
enum { L = 24, S = 16, SWEEPS = 64, GRID = 1024 };

void transpose(const float a[restrict][TRANSPOSE], float t[restrict][TRANSPOSE]) {
#pragma omp parallel for
  for (int i = 0; i < TRANSPOSE; ++i)
    for (int j = 0; j < TRANSPOSE; ++j) t[i][j] = a[j][i];
}

void blur(const float image[restrict][IMAGE], float blurred[restrict][IMAGE - 2]) {
  /* Kept from call to call, as Loopwright keeps its temporary tensors. */
  static float across[IMAGE][IMAGE - 2];
#pragma omp parallel for
  for (int y = 0; y < IMAGE; ++y)
    for (int x = 0; x < IMAGE - 2; ++x)
      across[y][x] = (image[y][x] + image[y][x + 1] + image[y][x + 2]) * (1.0f / 3);
#pragma omp parallel for
  for (int y = 0; y < IMAGE - 2; ++y)
    for (int x = 0; x < IMAGE - 2; ++x)
      blurred[y][x] = (across[y][x] + across[y + 1][x] + across[y + 2][x]) * (1.0f / 3);
}

void distances(const float x[restrict][COORDINATES], const float y[restrict][COORDINATES],
               float d[restrict][POINTS]) {
#pragma omp parallel for
  for (int i = 0; i < POINTS; ++i)
    for (int j = 0; j < POINTS; ++j) {
      float sum = 0;
      for (int k = 0; k < COORDINATES; ++k) sum += (x[i][k] - y[j][k]) * (x[i][k] - y[j][k]);
      d[i][j] = sum;
    }
}

void min_plus(const float a[restrict][NODES], const float b[restrict][NODES], float c[restrict][NODES]) {
#pragma omp parallel for
  for (int i = 0; i < NODES; ++i)
    for (int j = 0; j < NODES; ++j) {
      float least = INFINITY;
      for (int k = 0; k < NODES; ++k) {
        const float path = a[i][k] + b[k][j];
        least = path < least ? path : least;
      }
      c[i][j] = least;
    }
}

void contraction(const float x[restrict][L][L][S], const float y[restrict][S][L][S],
                 float z[restrict][S][S][L][S][S]) {
#pragma omp parallel for
  for (int a = 0; a < L; ++a)
    for (int b = 0; b < S; ++b)
      for (int c = 0; c < S; ++c)
        for (int d = 0; d < L; ++d)
          for (int e = 0; e < S; ++e)
            for (int f = 0; f < S; ++f) {
              float sum = 0;
              for (int g = 0; g < L; ++g) sum += x[g][d][a][b] * y[e][f][g][c];
              z[a][b][c][d][e][f] = sum;
            }
}

/* Serial, since each of its loops carries a dependence. */
void gauss_seidel(const float x[restrict][GRID], float u[restrict][GRID]) {
  memcpy(u, x, sizeof(float[GRID][GRID]));
  for (int t = 0; t < SWEEPS; ++t)
    for (int i = 1; i < GRID - 1; ++i)
      for (int j = 1; j < GRID - 1; ++j)
        u[i][j] = (u[i][j] + u[i][j + 1] + u[i + 1][j] + u[i - 1][j] + u[i][j - 1]) * 0.2f;
}
