// What reduction.cl computes for GEMM and CCSD(T): a sum of products.

typedef float Input;
typedef float Result;

static Result term(Input a, Input b) { return a * b; }

static Result combine(Result x, Result y) { return x + y; }

// OpenCL 1.2 has no atomic addition of floats.
static void combine_atomically(__global Result* place, Result value) {
  volatile __global uint* bits = (volatile __global uint*)place;
  uint seen = *bits;
  uint expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg(bits, expected, as_uint(as_float(expected) + value));
  } while (seen != expected);
}
