enum { N = 20000 };

void spmv_csr(const int ptr[restrict], const int col[restrict], const float val[restrict],
              const float x[restrict], float y[restrict]) {
#pragma omp parallel for
  for (int i = 0; i < N; ++i) {
    float total = 0;
    for (int k = ptr[i]; k < ptr[i + 1]; ++k) total += val[k] * x[col[k]];
    y[i] = total;
  }
}
