enum { N = 2000 };

void trisolve(const double u[restrict][N], const double b[restrict], double x[restrict]) {
  for (int i = N - 1; i >= 0; --i) {
    double rest = b[i];
    for (int k = i + 1; k < N; ++k) rest -= u[i][k] * x[k];
    x[i] = rest / u[i][i];
  }
}
