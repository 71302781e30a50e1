#include "tuner/cost/model.h"

namespace lw::cost {
namespace {

class AnalyticPredictor final : public Predictor {
 public:
  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    std::vector<float> scores;
    scores.reserve(programs.size());
    for (const Features& program : programs)
      scores.push_back(program.rows.empty() ? 0 : program.rows[column_]);
    return scores;
  }

 private:
  size_t column_ = column_named("program.efficiency");
};

}  // namespace

std::unique_ptr<Predictor> make_analytic_predictor() { return std::make_unique<AnalyticPredictor>(); }

}  // namespace lw::cost
