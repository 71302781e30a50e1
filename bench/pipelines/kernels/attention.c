#include <math.h>

enum { B = 4, N = 512, D = 64 };

void attention(const float q[restrict][N][D], const float k[restrict][N][D], const float v[restrict][N][D],
               float out[restrict][N][D]) {
#pragma omp parallel for
  for (int h = 0; h < B; ++h)
    for (int i = 0; i < N; ++i) {
      float scores[N];
      float top = -1e30f;
      for (int j = 0; j < i + 1; ++j) {
        float dot = 0;
        for (int d = 0; d < D; ++d) dot += q[h][i][d] * k[h][j][d];
        scores[j] = dot * 0.125f;
        top = top > scores[j] ? top : scores[j];
      }

      float total = 0;
      for (int j = 0; j < i + 1; ++j) {
        scores[j] = expf(scores[j] - top);
        total += scores[j];
      }

      float mixed[D] = {0};
      for (int j = 0; j < i + 1; ++j)
        for (int d = 0; d < D; ++d) mixed[d] += scores[j] * v[h][j][d];
      for (int d = 0; d < D; ++d) out[h][i][d] = mixed[d] / total;
    }
}
