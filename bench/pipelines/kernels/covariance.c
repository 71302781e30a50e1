enum { N = 600, M = 400 };

static double centred[N][M];

void covariance(const double data[restrict][M], double out[restrict][M]) {
  double sums[M] = {0};
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < M; ++j) sums[j] += data[i][j];
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < M; ++j) centred[i][j] = data[i][j] - sums[j] / N;

  /* Only the upper triangle is computed, and then mirrored. */
#pragma omp parallel for
  for (int a = 0; a < M; ++a) {
    for (int b = a; b < M; ++b) out[a][b] = 0;
    for (int i = 0; i < N; ++i)
      for (int b = a; b < M; ++b) out[a][b] += centred[i][a] * centred[i][b];
    for (int b = a; b < M; ++b) {
      out[a][b] /= N - 1;
      out[b][a] = out[a][b];
    }
  }
}
