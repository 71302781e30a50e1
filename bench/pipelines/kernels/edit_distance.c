#include <stdint.h>

enum { M = 4000, N = 4000 };

static int least(int a, int b) { return a < b ? a : b; }

void edit_distance(const uint8_t a[restrict], const uint8_t b[restrict], int distance[restrict]) {
  static int row[N + 1];
  for (int j = 0; j <= N; ++j) row[j] = j;
  for (int i = 1; i <= M; ++i) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= N; ++j) {
      const int above = row[j];
      row[j] = least(least(above, row[j - 1]) + 1, diagonal + (a[i - 1] != b[j - 1]));
      diagonal = above;
    }
  }
  *distance = row[N];
}
