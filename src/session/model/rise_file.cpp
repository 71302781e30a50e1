#include "session/model/rise_file.h"

#include <ranges>

#include "frontend/rewrite/rewriter.h"
#include "session/model/kernel_file.h"
#include "support/base/read_text.h"

namespace lw::model {
namespace {

class RiseFile final : public Model {
 public:
  RiseFile(const std::filesystem::path& file, const Options& options)
      : source_(rise::parse_source(read_text(file), file.string(), options.dims)) {
    rise::Term term = source_.program;
    const std::vector<rise::Saturation> steps = rise::rewrite(source_, term, {});
    for (const auto& [record, result] : steps) {
      if (!result) {
        fail("{}: {} ({}){}", file.string(),
             record.unmatched.empty() ? "a strategy does not apply" : "a sketch is not reached",
             record.unmatched.empty() ? record.sketch : record.stop,
             record.unmatched.empty()
                 ? ""
                 : fmt::format("; nothing matched {}. Why: {}", record.unmatched, record.advice));
      }
      term = *result;
    }
    const auto open = [&](const rise::KernelTexts& texts, const std::filesystem::path& schedule_file) {
      return open_kernel_text({texts.computation, schedule_file.empty() ? texts.schedule : ""},
                              {.schedule_file = schedule_file}, file.stem().string());
    };
    rewritten_ = open(rise::kernel_of(source_, term, !steps.empty()), options.schedule_file);
    written_ = open({rise::kernel_of(source_, source_.program, false).computation}, {});
  }

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return rewritten_->inputs(); }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return rewritten_->outputs(); }
  [[nodiscard]] std::span<const size_t> shape_deciding_inputs() const override { return {}; }
  [[nodiscard]] std::set<std::string> dimension_names() const override {
    std::set<std::string> names;
    for (const Symbol name : std::views::keys(source_.declarations.sizes)) names.insert(name.str());
    return names;
  }
  [[nodiscard]] ModelPlan plan(const std::vector<Shape>& shapes, const NamedArrays& values,
                               graph::PlanMode mode) const override {
    return (mode == graph::PlanMode::Plain ? written_ : rewritten_)->plan(shapes, values, mode);
  }

 private:
  rise::Source source_;
  std::unique_ptr<Model> rewritten_;
  std::unique_ptr<Model> written_;
};

}  // namespace

std::unique_ptr<Model> open_rise_file(const std::filesystem::path& file, const Options& options) {
  return std::make_unique<RiseFile>(file, options);
}

}  // namespace lw::model
