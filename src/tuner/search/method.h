#pragma once

namespace lw::search {

/// The parts of the search. Each can be turned off, to measure what it adds.
struct SearchMethod {
  /// Without, the search is told neither the default schedule nor any suggested point, and its first
  /// incumbent is a random sample. Its records' gains are over that sample, so give it a database of its own.
  bool suggestions = true;
  /// Without, the candidates are random samples.
  bool evolution = true;
  bool crossover = true;
  /// Without, candidates are ranked at random.
  bool cost_model = true;
  bool descent = true;
  /// Without, the tasks take turns.
  bool task_scheduler = true;
};

}  // namespace lw::search
