#pragma once

#include <span>
#include "frontend/onnx/file.h"
#include "loopwright/session.h"

namespace lw::engine {

using loopwright::Value;
using Sequence = std::vector<Array>;

/// A node of a flow, with the values of its inputs. A skipped input is absent.
struct RoutineCall {
  const importer::FileNode& node;
  /// A routine may move from them.
  std::vector<Value> inputs;

  // These refuse an input of another kind.
  [[nodiscard]] const Array& tensor(size_t position) const;
  /// Null for one that is absent.
  [[nodiscard]] const Array* optional_tensor(size_t position) const;
  [[nodiscard]] Sequence& sequence(size_t position);
};

struct Routine {
  std::string_view name;
  /// Gives at least the outputs that the operator has.
  std::vector<Value> (*run)(RoutineCall&);
  /// For one that selects: the axis along which data decides the size of its results, which have memory of
  /// their own.
  int64_t (*selected_axis)(const importer::FileNode&) = nullptr;
};

/// Null for an operator that has none.
const Routine* find_routine(std::string_view name);

// The families, each in its own file.
std::vector<Routine> selection_routines();
std::vector<Routine> sequence_routines();

}  // namespace lw::engine
