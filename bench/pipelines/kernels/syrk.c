enum { N = 512, M = 384 };

void syrk(const double a[restrict][M], const double c[restrict][N], double out[restrict][N]) {
#pragma omp parallel for
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) {
      if (j > i) {
        out[i][j] = c[i][j];
        continue;
      }
      double dot = 0;
      for (int k = 0; k < M; ++k) dot += a[i][k] * a[j][k];
      out[i][j] = 1.2 * c[i][j] + 1.5 * dot;
    }
}
