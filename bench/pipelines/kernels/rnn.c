#include <math.h>

enum { T = 200, I = 128, D = 256 };

void rnn(const float x[restrict][I], const float u[restrict][I], const float w[restrict][D],
         float h[restrict][D]) {
  for (int t = 0; t < T; ++t) {
#pragma omp parallel for
    for (int j = 0; j < D; ++j) {
      float total = 0;
      for (int k = 0; k < I; ++k) total += u[j][k] * x[t][k];
      for (int k = 0; k < (t == 0 ? 0 : D); ++k) total += w[j][k] * h[t - 1][k];
      h[t][j] = tanhf(total);
    }
  }
}
