// Transposes an n by n matrix. A work-group of WI_X by WI_Y work-items moves a square of TILE by TILE
// elements, through local memory if CACHE_TILE is set.
__kernel void transpose(const int n, __global const float* in, __global float* out) {
  __global const float* from = in + (get_group_id(1) * n + get_group_id(0)) * TILE;
  __global float* to = out + (get_group_id(0) * n + get_group_id(1)) * TILE;
#if CACHE_TILE
  __local float tile[TILE][TILE + 1];
  for (int y = get_local_id(1); y < TILE; y += WI_Y) {
    for (int x = get_local_id(0); x < TILE; x += WI_X) tile[y][x] = from[y * n + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  for (int y = get_local_id(1); y < TILE; y += WI_Y) {
    for (int x = get_local_id(0); x < TILE; x += WI_X) {
#if CACHE_TILE
      to[y * n + x] = tile[x][y];
#else
      to[y * n + x] = from[x * n + y];
#endif
    }
  }
}
