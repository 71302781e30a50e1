#include <string.h>

enum { N = 300 };

void floyd(const int a[restrict][N], int d[restrict][N]) {
  memcpy(d, a, N * sizeof *d);
  for (int k = 0; k < N; ++k) {
    for (int i = 0; i < N; ++i) {
      const int to_k = d[i][k];
      for (int j = 0; j < N; ++j) d[i][j] = to_k + d[k][j] < d[i][j] ? to_k + d[k][j] : d[i][j];
    }
  }
}
