// y += a * x, with WPT elements for each work-item.
__kernel void saxpy(const int n, const float a, __global const float* x, __global float* y) {
  for (int step = 0; step < WPT; ++step) {
    const int i = step * (n / WPT) + get_global_id(0);
    y[i] += a * x[i];
  }
}
