// out[...] = the combination, over the last dimension, of term(a[...], b[...]), tiled for local and private
// memory. contraction.cl or prl.cl goes in front of this file, with the types Input and Result and the
// functions term, combine and combine_atomically. `out` starts as zeros, which combine must ignore.
// reduction.py adds the sizes, and:
//
//   A_DIMS(X), B_DIMS(X), OUT_DIMS(X)   the dimensions of each array, such as X(I) X(K)
//   REDUCED_DIM(X)                      the one that `out` lacks
//
// A dimension d has SIZE_d points. Its local tiles of L_CB_SIZE_d points are dealt out to NUM_WG_d
// work-groups, and their private tiles of P_CB_SIZE_d points to NUM_WI_d work-items.

#define ALL_DIMS(X) OUT_DIMS(X) REDUCED_DIM(X)

// Extents: `Input tile A_DIMS(LOCAL_EXTENT)` declares an array, and `1 A_DIMS(TIMES_ITEMS)` is a product.
#define GROUP_STEPS(d) (SIZE_##d / L_CB_SIZE_##d / NUM_WG_##d)
#define ITEM_STEPS(d) (L_CB_SIZE_##d / P_CB_SIZE_##d / NUM_WI_##d)
#define GLOBAL_EXTENT(d) [SIZE_##d]
#define LOCAL_EXTENT(d) [L_CB_SIZE_##d]
#define PRIVATE_EXTENT(d) [P_CB_SIZE_##d]
#define ITEM_EXTENT(d) [ITEM_STEPS(d) * P_CB_SIZE_##d]
#define TIMES_LOCAL_SIZE(d) *L_CB_SIZE_##d
#define TIMES_GROUPS(d) *NUM_WG_##d
#define TIMES_ITEMS(d) *NUM_WI_##d

enum {
  ITEMS = 1 ALL_DIMS(TIMES_ITEMS),
  REDUCING_ITEMS = 1 REDUCED_DIM(TIMES_ITEMS),
  REDUCING_GROUPS = 1 REDUCED_DIM(TIMES_GROUPS),
};

// Loops: `OUT_DIMS(FOR_POINTS)` is a nest of them.
#define FOR_LOCAL_TILES(d) for (int group_step_##d = 0; group_step_##d < GROUP_STEPS(d); ++group_step_##d)
#define FOR_PRIVATE_TILES(d) for (int item_step_##d = 0; item_step_##d < ITEM_STEPS(d); ++item_step_##d)
#define FOR_POINTS(d) for (int point_##d = 0; point_##d < P_CB_SIZE_##d; ++point_##d)

// Subscripts of the current point: `tile A_DIMS(IN_LOCAL)`.
#define TILE_START(d) ((group_step_##d * NUM_WG_##d + group_##d) * L_CB_SIZE_##d)
#define TILE_OFFSET(d) ((item_step_##d * NUM_WI_##d + item_##d) * P_CB_SIZE_##d + point_##d)
#define IN_GLOBAL(d) [TILE_START(d) + TILE_OFFSET(d)]
#define IN_LOCAL(d) [TILE_OFFSET(d)]
#define IN_PRIVATE(d) [point_##d]
#define IN_ITEM(d) [item_step_##d * P_CB_SIZE_##d + point_##d]

// The work-items of a group share the cells of a local tile between them, in the order of memory.
#define FIND_CELL(d)     \
  span /= L_CB_SIZE_##d; \
  const int cell_##d = n / span % L_CB_SIZE_##d;
#define FOR_SHARED_CELLS(DIMS, statement)                        \
  for (int n = item; n < 1 DIMS(TIMES_LOCAL_SIZE); n += ITEMS) { \
    int span = 1 DIMS(TIMES_LOCAL_SIZE);                         \
    DIMS(FIND_CELL) statement                                    \
  }
#define CELL_IN_GLOBAL(d) [TILE_START(d) + cell_##d]
#define CELL_IN_LOCAL(d) [cell_##d]

// OpenCL has three dimensions, so those with an OCL_DIM from 2 up share the last, the lowest innermost.
#define IS_INSIDE(d) (2 <= OCL_DIM_##d && OCL_DIM_##d < dim)
#define TIMES_GROUPS_INSIDE(d) *(IS_INSIDE(d) ? NUM_WG_##d : 1)
#define TIMES_ITEMS_INSIDE(d) *(IS_INSIDE(d) ? NUM_WI_##d : 1)
static int group_id(int dim) { return get_group_id(dim < 2 ? dim : 2) / (1 ALL_DIMS(TIMES_GROUPS_INSIDE)); }
static int item_id(int dim) { return get_local_id(dim < 2 ? dim : 2) / (1 ALL_DIMS(TIMES_ITEMS_INSIDE)); }
#define FIND_IDS(d)                                           \
  const int group_##d = group_id(OCL_DIM_##d) % NUM_WG_##d;   \
  const int item_##d = item_id(OCL_DIM_##d) % NUM_WI_##d;
#define ITEM_ALONG(d) item_##d

// An input comes from the nearest cache that is on.
#if CACHE_L_CB
#define READ_SHARED(input, DIMS) input##_local DIMS(IN_LOCAL)
#else
#define READ_SHARED(input, DIMS) (*input) DIMS(IN_GLOBAL)
#endif
#if CACHE_P_CB
#define READ(input, DIMS) input##_private DIMS(IN_PRIVATE)
#else
#define READ(input, DIMS) READ_SHARED(input, DIMS)
#endif

// The results of a private tile gather in the memory P_CB_RES_DEST_LEVEL, and then join those of the local
// tile in the memory L_CB_RES_DEST_LEVEL. Where the two are the same, there is only the second.
#define PRIVATE 0
#define LOCAL 1
#define GLOBAL 2
#define TWO_LEVELS (P_CB_RES_DEST_LEVEL < L_CB_RES_DEST_LEVEL)

#if P_CB_RES_DEST_LEVEL == PRIVATE
#define PRIVATE_TILE_RESULT private_tile_results OUT_DIMS(IN_PRIVATE)
#else
#define PRIVATE_TILE_RESULT private_tile_results[item] OUT_DIMS(IN_PRIVATE)
#endif

#if L_CB_RES_DEST_LEVEL == PRIVATE
#define LOCAL_TILE_RESULT local_tile_results OUT_DIMS(IN_ITEM)
#elif L_CB_RES_DEST_LEVEL == LOCAL
#define LOCAL_TILE_RESULT local_tile_results[REDUCED_DIM(ITEM_ALONG)] OUT_DIMS(IN_LOCAL)
#endif

#define ADD_TO_OUTPUT(value) \
  add_to_output(&(*out) OUT_DIMS(IN_GLOBAL), value, REDUCING_GROUPS * REDUCING_ITEMS)
#if L_CB_RES_DEST_LEVEL == GLOBAL
#define ADD_TO_LOCAL_TILE(value) ADD_TO_OUTPUT(value)
#else
#define ADD_TO_LOCAL_TILE(value) LOCAL_TILE_RESULT = combine(LOCAL_TILE_RESULT, value)
#endif

static void add_to_output(__global Result* place, Result value, int writers) {
  if (writers > 1) {
    combine_atomically(place, value);
  } else {
    *place = combine(*place, value);
  }
}

typedef Input ArrayA A_DIMS(GLOBAL_EXTENT);
typedef Input ArrayB B_DIMS(GLOBAL_EXTENT);
typedef Result ArrayOut OUT_DIMS(GLOBAL_EXTENT);

__kernel void reduction(__global const ArrayA* restrict a, __global const ArrayB* restrict b,
                        __global ArrayOut* restrict out) {
  ALL_DIMS(FIND_IDS)
  const int item =
      (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);

#if CACHE_L_CB
  __local Input a_local A_DIMS(LOCAL_EXTENT), b_local B_DIMS(LOCAL_EXTENT);
#endif
#if CACHE_P_CB
  Input a_private A_DIMS(PRIVATE_EXTENT), b_private B_DIMS(PRIVATE_EXTENT);
#endif
#if L_CB_RES_DEST_LEVEL == PRIVATE
  Result local_tile_results OUT_DIMS(ITEM_EXTENT);
#elif L_CB_RES_DEST_LEVEL == LOCAL
  __local Result local_tile_results[REDUCING_ITEMS] OUT_DIMS(LOCAL_EXTENT);
#endif
#if TWO_LEVELS && P_CB_RES_DEST_LEVEL == PRIVATE
  Result private_tile_results OUT_DIMS(PRIVATE_EXTENT);
#elif TWO_LEVELS
  __local Result private_tile_results[ITEMS] OUT_DIMS(PRIVATE_EXTENT);
#endif

  OUT_DIMS(FOR_LOCAL_TILES) {
#if L_CB_RES_DEST_LEVEL != GLOBAL
    OUT_DIMS(FOR_PRIVATE_TILES) OUT_DIMS(FOR_POINTS) LOCAL_TILE_RESULT = 0;
#endif

    REDUCED_DIM(FOR_LOCAL_TILES) {
#if CACHE_L_CB
      FOR_SHARED_CELLS(A_DIMS, a_local A_DIMS(CELL_IN_LOCAL) = (*a) A_DIMS(CELL_IN_GLOBAL);)
      FOR_SHARED_CELLS(B_DIMS, b_local B_DIMS(CELL_IN_LOCAL) = (*b) B_DIMS(CELL_IN_GLOBAL);)
      barrier(CLK_LOCAL_MEM_FENCE);
#endif

      OUT_DIMS(FOR_PRIVATE_TILES) {
#if TWO_LEVELS
        OUT_DIMS(FOR_POINTS) PRIVATE_TILE_RESULT = 0;
#endif
        REDUCED_DIM(FOR_PRIVATE_TILES) {
#if CACHE_P_CB
          A_DIMS(FOR_POINTS) a_private A_DIMS(IN_PRIVATE) = READ_SHARED(a, A_DIMS);
          B_DIMS(FOR_POINTS) b_private B_DIMS(IN_PRIVATE) = READ_SHARED(b, B_DIMS);
#endif
          REDUCED_DIM(FOR_POINTS) OUT_DIMS(FOR_POINTS) {
            const Result value = term(READ(a, A_DIMS), READ(b, B_DIMS));
#if TWO_LEVELS
            PRIVATE_TILE_RESULT = combine(PRIVATE_TILE_RESULT, value);
#else
            ADD_TO_LOCAL_TILE(value);
#endif
          }
        }
#if TWO_LEVELS
        OUT_DIMS(FOR_POINTS) ADD_TO_LOCAL_TILE(PRIVATE_TILE_RESULT);
#endif
      }

#if CACHE_L_CB
      barrier(CLK_LOCAL_MEM_FENCE);  // before the next tile overwrites this one
#endif
    }

#if L_CB_RES_DEST_LEVEL == PRIVATE
    OUT_DIMS(FOR_PRIVATE_TILES) OUT_DIMS(FOR_POINTS) {
      ADD_TO_OUTPUT(LOCAL_TILE_RESULT);
    }
#elif L_CB_RES_DEST_LEVEL == LOCAL
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SHARED_CELLS(OUT_DIMS, {
      Result total = 0;
      for (int i = 0; i < REDUCING_ITEMS; ++i) {
        total = combine(total, local_tile_results[i] OUT_DIMS(CELL_IN_LOCAL));
      }
      add_to_output(&(*out) OUT_DIMS(CELL_IN_GLOBAL), total, REDUCING_GROUPS);
    })
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
}
