enum { T = 1000, S = 128 };

void viterbi(const float start[restrict], const float move[restrict][S], const float emit[restrict][S],
             int path[restrict]) {
  static int from[T][S];
  float v[S];
  for (int s = 0; s < S; ++s) v[s] = start[s] + emit[0][s];
  for (int t = 1; t < T; ++t) {
    float best[S];
    for (int s = 0; s < S; ++s) {
      best[s] = v[0] + move[0][s];
      from[t][s] = 0;
    }
    for (int r = 1; r < S; ++r) {
      for (int s = 0; s < S; ++s) {
        const float score = v[r] + move[r][s];
        from[t][s] = best[s] < score ? r : from[t][s];
        best[s] = best[s] < score ? score : best[s];
      }
    }
    for (int s = 0; s < S; ++s) v[s] = best[s] + emit[t][s];
  }
  path[T - 1] = 0;
  for (int s = 1; s < S; ++s) path[T - 1] = v[path[T - 1]] < v[s] ? s : path[T - 1];
  for (int t = T - 2; t >= 0; --t) path[t] = from[t + 1][path[t + 1]];
}
