#include <nanobind/stl/shared_ptr.h>

#include "bindings.h"
#include "loopwright/autotune/technique.h"

namespace lw::python {
namespace {

using namespace loopwright::autotune;
using Shared = std::shared_ptr<Technique>;

/// A technique written in Python.
class ForeignTechnique : public Technique {
 public:
  explicit ForeignTechnique(nb::handle adapter) : adapter_(adapter) {}

  void start(const History&, std::uint64_t) override {}

  Point propose() override {
    const nb::gil_scoped_acquire held;
    return nb::cast<Point>(adapter_.attr("propose")());
  }

  void report(const Point&, const Outcome& outcome) override {
    const nb::gil_scoped_acquire held;
    adapter_.attr("report")(Outcome(outcome));
  }

 private:
  nb::handle adapter_;
};

/// One of our techniques, stepped by Python and not by a tuner.
class SteppedTechnique {
 public:
  SteppedTechnique(Shared technique, const Space& space, std::uint64_t seed)
      : technique_(std::move(technique)) {
    history_.space = space;
    technique_->start(history_, seed);
  }
  SteppedTechnique(const SteppedTechnique&) = delete;

  Point propose() { return technique_->propose(); }

  void report(const Point& point, const Outcome& outcome, bool is_new) {
    if (is_new) {
      const Evaluation* best = history_.best();
      if (outcome.valid() && (!best || outcome.cost < best->outcome.cost)) {
        history_.improvements.push_back(history_.evaluations.size());
      }
      history_.valid_evaluations += outcome.valid() ? 1 : 0;
      history_.evaluations.push_back({history_.space.configuration(point), outcome, {}, {}});
    }
    technique_->report(point, outcome);
  }

 private:
  History history_;
  Shared technique_;
};

}  // namespace

void bind_techniques(nb::module_& module) {
  nb::class_<Technique>(module, "Technique")
      .def_static("named", [](const std::string& name) -> Shared { return make_technique(name); })
      .def_static("foreign",
                  [](nb::handle adapter) -> Shared { return std::make_shared<ForeignTechnique>(adapter); })
      .def_static("round_robin",
                  [](const std::vector<Shared>& members) -> Shared { return round_robin(members); })
      .def_static("auc_bandit",
                  [](const std::vector<Shared>& members, double exploration, int window) -> Shared {
                    return auc_bandit(members, exploration, window);
                  });
  nb::class_<SteppedTechnique>(module, "SteppedTechnique")
      .def(nb::init<Shared, const Space&, std::uint64_t>())
      .def("propose", &SteppedTechnique::propose, WithoutGil())
      .def("report", &SteppedTechnique::report, WithoutGil());
}

}  // namespace lw::python
