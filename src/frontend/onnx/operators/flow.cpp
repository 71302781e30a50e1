#include "frontend/onnx/operators.h"

namespace lw::importer {

std::vector<Operator> flow_operators() {
  return {
      {"Compress", 9},
      {"ConcatFromSequence", 11},
      {.name = "If", .since = 1, .constant_inputs = {0}},
      {"Loop", 1},
      {"NonMaxSuppression", 10},
      {"NonZero", 9},
      {"Optional", 15},
      {"OptionalGetElement", 15},
      {"OptionalHasElement", 15},
      {kRandomKey, kNever},
      {"Scan", 9},
      {"SequenceAt", 11},
      {"SequenceConstruct", 11},
      {"SequenceEmpty", 11},
      {"SequenceErase", 11},
      {"SequenceInsert", 11},
      {"SequenceLength", 11},
      {"SequenceMap", 17},
      {"SplitToSequence", 11},
      {"Unique", 11},
  };
}

}  // namespace lw::importer
