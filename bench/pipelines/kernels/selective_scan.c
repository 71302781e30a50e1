#include <math.h>

enum { L = 512, D = 512, N = 16 };

void selective_scan(const float x[restrict][D], const float dt[restrict][D], const float a[restrict][N],
                    const float b[restrict][N], const float c[restrict][N], float y[restrict][D]) {
#pragma omp parallel for
  for (int d = 0; d < D; ++d) {
    float state[N] = {0};
    for (int t = 0; t < L; ++t) {
      float total = 0;
      for (int n = 0; n < N; ++n) {
        state[n] = (expf(dt[t][d] * a[d][n]) * state[n]) + (dt[t][d] * b[t][n] * x[t][d]);
        total += state[n] * c[t][n];
      }
      y[t][d] = total;
    }
  }
}
