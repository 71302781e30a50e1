#pragma once

#include "session/model/model.h"
#include "tuner/records/store.h"

namespace lw::model {

/// Refuses a tolerance that is no positive number, or that other options contradict.
void check_tolerance(const Options& options);

void store_precision(records::RecordStore& store, const importer::OnnxModel& model, const Options& options,
                     loopwright::TunedPrecision precision);

/// The fastest that was tuned for these weights and this target, at the options' tolerance or a tighter one.
std::optional<loopwright::TunedPrecision> stored_precision(const importer::OnnxModel& model,
                                                           const Options& options);

graph::LayerFormats formats_of(const loopwright::TunedPrecision& precision);

/// Where the graph's passes act in a model, at each set of shapes that it has been tuned for.
class StoredExceptions {
 public:
  StoredExceptions() = default;
  StoredExceptions(const importer::OnnxModel& model, const Options& options);

  /// Nothing unless the model has been searched under just these conditions.
  [[nodiscard]] std::optional<graph::Exceptions> find(const std::vector<Shape>& shapes,
                                                      const graph::LayerFormats& formats) const;
  void add(records::RecordStore& store, const std::vector<Shape>& shapes, const graph::LayerFormats& formats,
           graph::Exceptions exceptions) const;

 private:
  [[nodiscard]] std::string conditions_of(const std::vector<Shape>& shapes,
                                          const graph::LayerFormats& formats) const;

  std::string outline_;
  std::string target_;
  std::string options_;
  std::vector<records::NetworkRecord> records_;
};

}  // namespace lw::model
