enum { M = 1900, N = 2100 };

/* Serial, since every row adds to all of y. */
void atax(const double a[restrict][N], const double x[restrict], double y[restrict]) {
  for (int j = 0; j < N; ++j) y[j] = 0;
  for (int i = 0; i < M; ++i) {
    double dot = 0;
    for (int j = 0; j < N; ++j) dot += a[i][j] * x[j];
    for (int j = 0; j < N; ++j) y[j] += a[i][j] * dot;
  }
}
