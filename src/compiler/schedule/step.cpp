#include "compiler/schedule/step.h"

#include "compiler/ir/printer.h"

namespace lw::inline schedule {
namespace {

struct StepPrinter {
  std::string text;

  void operator()(const auto&... parts) { (add(parts), ...); }

  void add(const char* word) { add_word(word); }
  void add(const std::string& word) { add_word(word); }
  void add(Symbol name) { add_word(name.str()); }
  void add(const Expr& number) { add_word(to_text(number)); }

  template <typename Item>
  void add(const std::vector<Item>& items) {
    for (const Item& item : items) {
      if (&item != items.data()) add(",");
      add(item);
    }
  }

  void add_word(std::string_view word) {
    if (!text.empty() && word != ",") text += ' ';
    text += word;
  }
};

}  // namespace

std::string to_text(const Step& step) {
  StepPrinter printer;
  std::visit([&](auto copy) { copy.syntax(printer); }, step);
  return printer.text;
}

std::string to_text(const Schedule& schedule) {
  std::string text;
  for (const Step& step : schedule) text += to_text(step) + "\n";
  return text;
}

}  // namespace lw::inline schedule
