#include <string.h>

enum { N = 256 };

void lu(const double a[restrict][N], double w[restrict][N]) {
  memcpy(w, a, N * sizeof *w);
  for (int k = 0; k < N; ++k) {
    for (int i = k + 1; i < N; ++i) {
      const double factor = w[i][k] /= w[k][k];
      for (int j = k + 1; j < N; ++j) w[i][j] -= factor * w[k][j];
    }
  }
}
