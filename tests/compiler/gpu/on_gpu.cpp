#include "compiler/gpu/on_gpu.h"

#include <cstdlib>

namespace lw::testing {

CheckOptions on_gpu() {
  const char* chosen = std::getenv("LOOPWRIGHT_TEST_GPU");
  return {.target = find_target(chosen != nullptr ? chosen : "opencl")};
}

Target described_h100() { return {.isa = "cuda", .gpu = Gpu{}}; }

std::vector<NamedKernel> kernels_for_each_rule() {
  return {{"Product", R"(input A: f32[21, 72]
const B: f32[72, 28]
const Bias: f32[28]
P[i < 21, j < 28] = sum(k < 72) A[i, k] * B[k, j]
output C[i < 21, j < 28] = max(P[i, j] + Bias[j], 0))"},
          {"Convolution", R"(input X: f32[9, 9, 8]
const W: f32[20, 8, 3, 3]
P[y < 11, x < 11, c < 8] = select(y >= 1 && y < 10 && x >= 1 && x < 10, X[y - 1, x - 1, c], 0)
output Y[y < 5, x < 5, f < 20] = sum(r < 3, s < 3, c < 8) P[2 * y + r, 2 * x + s, c] * W[f, c, r, s])"},
          {"Rows", R"(input X: f32[3, 77]
Top[i < 3] = max(j < 77) X[i, j]
Below[i < 3, j < 77] = X[i, j] - Top[i]
Total[i < 3] = sum(j < 77) Below[i, j] * Below[i, j]
output Y[i < 3, j < 77] = Below[i, j] * Total[i])"},
          {"ColumnSums", "input X: f32[75, 37]\noutput Y[j < 37] = sum(i < 75) X[i, j]"},
          {"BatchOfScores", R"(input Q: f32[19, 3, 13]
input K: f32[23, 3, 13]
output Y[h < 3, i < 19, j < 23] = sum(d < 13) Q[i, h, d] * K[j, h, d])"},
          {"ChannelsFirst", R"(input X: i32[6, 12, 12]
input W: i32[10, 6, 3]
output Y[f < 10, y < 10, x < 12] = sum(c < 6, r < 3) X[c, y + r, x] * W[f, c, r])"},
          {"Window", R"(input X: f32[9, 9, 12]
output Y[y < 7, x < 7, c < 12] = max(r < 3, s < 3) X[y + r, x + s, c])"},
          {"Total", "input X: f32[130, 131]\noutput Y[n < 1] = sum(i < 130, j < 131) X[i, j]"},
          {"Recurrence", R"(input X: f32[37, 9]
output Y[i < 37, t < 9]: f32 = select(t >= 1, Y[i, t - 1], 0) + X[i, t])"}};
}

}  // namespace lw::testing
