#include <string.h>

enum { N = 256 };

void nussinov(const int q[restrict], int t[restrict][N]) {
  memset(t, 0, N * sizeof *t);
  for (int i = N - 1; i >= 0; --i) {
    for (int j = i + 1; j < N; ++j) {
      int best = j > i + 1 ? t[i + 1][j - 1] + (q[i] + q[j] == 3) : 0;
      for (int k = i; k < j; ++k) best = t[i][k] + t[k + 1][j] > best ? t[i][k] + t[k + 1][j] : best;
      t[i][j] = best;
    }
  }
}
