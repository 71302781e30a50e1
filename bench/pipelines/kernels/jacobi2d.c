#include <string.h>

enum { T = 50, N = 500 };

void jacobi2d(const double a[restrict][N], double r[restrict][N]) {
  static double other[N][N];
  memcpy(r, a, sizeof other);
  memcpy(other, a, sizeof other);
  for (int t = T; t > 0; --t) {
    /* The last step writes r. */
    double(*restrict from)[N] = t % 2 == 0 ? r : other;
    double(*restrict to)[N] = t % 2 == 0 ? other : r;
#pragma omp parallel for
    for (int i = 1; i < N - 1; ++i) {
      for (int j = 1; j < N - 1; ++j)
        to[i][j] = 0.2 * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i - 1][j] + from[i + 1][j]);
    }
  }
}
