// Filters an image of HEIGHT by WIDTH pixels with TAPS by TAPS weights, wherever they fit inside it.
//
// Along X, and likewise Y: each of WG_X work-groups computes GLB_X local tiles, and in such a tile each of
// WI_X work-items computes LCL_X private tiles of PRV_X outputs.

#define HALO (TAPS - 1)
#define TILE_Y (LCL_Y * WI_Y * PRV_Y)
#define TILE_X (LCL_X * WI_X * PRV_X)

#define FOR_2D(y, rows, x, columns) \
  for (int y = 0; y < (rows); ++y)  \
    for (int x = 0; x < (columns); ++x)
// The same, shared between the work-items of a group.
#define FOR_2D_SHARED(y, rows, x, columns)     \
  for (int y = item_y; y < (rows); y += WI_Y) \
    for (int x = item_x; x < (columns); x += WI_X)

// Each value comes from the nearest cache that is on. Pixels count from the corner of their tile.
#define GLOBAL_PIXEL(y, x) image[(tile_y + (y)) * WIDTH + tile_x + (x)]
#if CACHE_IMAGE_LCL
#define TILE_PIXEL(y, x) image_local[y][x]
#else
#define TILE_PIXEL(y, x) GLOBAL_PIXEL(y, x)
#endif
#if CACHE_IMAGE_PRV
#define PIXEL(y, x) image_private[y][x]
#else
#define PIXEL(y, x) TILE_PIXEL(offset_y + (y), offset_x + (x))
#endif

#if CACHE_FILTER_LCL
#define SHARED_WEIGHT(y, x) filter_local[y][x]
#else
#define SHARED_WEIGHT(y, x) filter[(y) * TAPS + (x)]
#endif
#if CACHE_FILTER_PRV
#define WEIGHT(y, x) filter_private[y][x]
#else
#define WEIGHT(y, x) SHARED_WEIGHT(y, x)
#endif

#define OUTPUT(y, x) out[(tile_y + offset_y + (y)) * (WIDTH - HALO) + tile_x + offset_x + (x)]
#if CACHE_OUT_PRV
#define SUM(y, x) out_private[y][x]
#else
#define SUM(y, x) OUTPUT(y, x)
#endif

__kernel void conv(__global const float* restrict image, __global const float* restrict filter,
                   __global float* restrict out) {
  const int item_y = get_local_id(1);
  const int item_x = get_local_id(0);

#if CACHE_IMAGE_LCL
  __local float image_local[TILE_Y + HALO][TILE_X + HALO];
#endif
#if CACHE_FILTER_LCL
  __local float filter_local[TAPS][TAPS];
  FOR_2D_SHARED(y, TAPS, x, TAPS) filter_local[y][x] = filter[y * TAPS + x];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if CACHE_FILTER_PRV
  float filter_private[TAPS][TAPS];
  FOR_2D(y, TAPS, x, TAPS) filter_private[y][x] = SHARED_WEIGHT(y, x);
#endif

  FOR_2D(group_step_y, GLB_Y, group_step_x, GLB_X) {
    const int tile_y = (group_step_y * WG_Y + get_group_id(1)) * TILE_Y;
    const int tile_x = (group_step_x * WG_X + get_group_id(0)) * TILE_X;
#if CACHE_IMAGE_LCL
    FOR_2D_SHARED(y, TILE_Y + HALO, x, TILE_X + HALO) image_local[y][x] = GLOBAL_PIXEL(y, x);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    FOR_2D(item_step_y, LCL_Y, item_step_x, LCL_X) {
      const int offset_y = (item_step_y * WI_Y + item_y) * PRV_Y;
      const int offset_x = (item_step_x * WI_X + item_x) * PRV_X;
#if CACHE_IMAGE_PRV
      float image_private[PRV_Y + HALO][PRV_X + HALO];
      FOR_2D(y, PRV_Y + HALO, x, PRV_X + HALO) image_private[y][x] = TILE_PIXEL(offset_y + y, offset_x + x);
#endif
#if CACHE_OUT_PRV
      float out_private[PRV_Y][PRV_X];
#endif
      FOR_2D(y, PRV_Y, x, PRV_X) SUM(y, x) = 0;
      FOR_2D(dy, TAPS, dx, TAPS) {
        FOR_2D(y, PRV_Y, x, PRV_X) SUM(y, x) += WEIGHT(dy, dx) * PIXEL(y + dy, x + dx);
      }
#if CACHE_OUT_PRV
      FOR_2D(y, PRV_Y, x, PRV_X) OUTPUT(y, x) = out_private[y][x];
#endif
    }

#if CACHE_IMAGE_LCL
    barrier(CLK_LOCAL_MEM_FENCE);  // before the next tile overwrites this one
#endif
  }
}
