#include <math.h>

enum { N = 512 };

void cholesky(const double a[restrict][N], double l[restrict][N]) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j <= i; ++j) {
      double rest = a[i][j];
      for (int k = 0; k < j; ++k) rest -= l[i][k] * l[j][k];
      l[i][j] = j == i ? sqrt(rest) : rest / l[j][j];
    }
    for (int j = i + 1; j < N; ++j) l[i][j] = 0;
  }
}
