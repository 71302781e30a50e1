#include <math.h>
#include <stdbool.h>

enum { B = 256, N = 1024 };

/* The twiddle factors of the pass that joins transforms of m points start at index m. */
static float cosines[N], sines[N];

__attribute__((constructor)) static void fill_twiddles(void) {
  for (int m = 1; m < N; m *= 2)
    for (int k = 0; k < m; ++k) {
      cosines[m + k] = cos(-M_PI * k / m);
      sines[m + k] = sin(-M_PI * k / m);
    }
}

/* Joins pairs of transforms of m points. */
static inline void pass(int m, const float* restrict from_re, const float* restrict from_im,
                        float* restrict to_re, float* restrict to_im) {
  for (int j = 0; j < N / 2; j += m)
    for (int k = 0; k < m; ++k) {
      const float odd_re = from_re[j + k + N / 2], odd_im = from_im[j + k + N / 2];
      const float turned_re = cosines[m + k] * odd_re - sines[m + k] * odd_im;
      const float turned_im = cosines[m + k] * odd_im + sines[m + k] * odd_re;
      to_re[2 * j + k] = from_re[j + k] + turned_re;
      to_im[2 * j + k] = from_im[j + k] + turned_im;
      to_re[2 * j + k + m] = from_re[j + k] - turned_re;
      to_im[2 * j + k + m] = from_im[j + k] - turned_im;
    }
}

void fft(const float in_re[restrict][N], const float in_im[restrict][N], float out_re[restrict][N],
         float out_im[restrict][N]) {
#pragma omp parallel for
  for (int b = 0; b < B; ++b) {
    /* The passes write to the two halves of these in turn. */
    float re[2][N], im[2][N];
    for (int m = 1, n = 0; m < N; m *= 2, ++n) {
      const bool first = n == 0, last = 2 * m >= N;
      const int to = n & 1, from = 1 - to;
      pass(m, first ? in_re[b] : re[from], first ? in_im[b] : im[from], last ? out_re[b] : re[to],
           last ? out_im[b] : im[to]);
    }
  }
}
