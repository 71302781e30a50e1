// Multiplies two matrices in blocks of ROWS by COLUMNS by DEPTH, checks the product, and prints the time of
// the fastest of three runs in nanoseconds.
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { N = 256 };

static float a[N][N], b[N][N], c[N][N];

static void add_block(int row, int column, int depth) {
  for (int k = depth; k < depth + DEPTH; ++k) {
    for (int i = row; i < row + ROWS; ++i) {
      for (int j = column; j < column + COLUMNS; ++j) c[i][j] += a[i][k] * b[k][j];
    }
  }
}

static void multiply(void) {
  memset(c, 0, sizeof c);
  for (int row = 0; row < N; row += ROWS) {
    for (int depth = 0; depth < N; depth += DEPTH) {
      for (int column = 0; column < N; column += COLUMNS) add_block(row, column, depth);
    }
  }
}

// The inputs are small integers, so the right product is exact.
static int product_is_right(void) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      float sum = 0;
      for (int k = 0; k < N; ++k) sum += a[i][k] * b[k][j];
      if (sum != c[i][j]) return 0;
    }
  }
  return 1;
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      a[i][j] = (float)((i + 2 * j) % 7);
      b[i][j] = (float)((3 * i + j) % 11);
    }
  }
  double fastest = 0;
  for (int run = 0; run < 3; ++run) {
    const double start = nanoseconds();
    multiply();
    const double taken = nanoseconds() - start;
    if (run == 0 || taken < fastest) fastest = taken;
  }
  if (!product_is_right()) {
    fputs("wrong product\n", stderr);
    return 1;
  }
  printf("%.0f\n", fastest);
}
