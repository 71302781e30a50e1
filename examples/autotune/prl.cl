// What reduction.cl computes for PRL: the known record whose agreement with a new one weighs most.
// prl.py defines FIELDS, WEIGHTS and NUMBER_BITS.

typedef struct {
  uint number;
  uint fields[FIELDS];  // 0 is a missing value
} Input;

// The weight above the known record's number, so that the greatest Result is the best match.
typedef uint Result;

__constant uint weights[FIELDS] = {WEIGHTS};

static Result term(Input new_record, Input known) {
  uint weight = 0;
#pragma unroll
  for (int i = 0; i < FIELDS; ++i) {
    const int agree = (new_record.fields[i] != 0) & (new_record.fields[i] == known.fields[i]);
    weight += agree * weights[i];
  }
  return weight << NUMBER_BITS | known.number;
}

static Result combine(Result x, Result y) { return max(x, y); }

static void combine_atomically(__global Result* place, Result value) { atomic_max(place, value); }
