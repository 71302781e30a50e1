#include "tools/report/page.h"

#include <gmock/gmock.h>

#include "tools/report/markup.h"
#include "tools/report/numbers.h"
#include "tools/report/plot.h"

namespace lw::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Findings findings_of(int kernels) {
  Findings findings{.model = "net", .latency_ms = 1, .roofs = {.gflops = 100, .gigabytes_per_second = 20}};
  for (int i = 1; i <= kernels; ++i) {
    findings.kernels.push_back({.name = "K", .latency_ms = 1.0 / i, .flops = 1e6, .bytes = 1e3 * i});
  }
  return findings;
}

int count(const std::string& text, std::string_view part) {
  int found = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

TEST(Markup, EscapesTextButNotMarkup) {
  EXPECT_EQ(markup("<a b='{}'>{}{:.1f}", "<'\"&{}>", Markup{"<br/>"}, 2.0).source,
            "<a b='&lt;&#39;&quot;&amp;{}&gt;'><br/>2.0");
}

TEST(Markup, ShowsWhatIsNotTextAsBytes) {
  EXPECT_EQ(escape("é€😀\t\n"), "é€😀\t\n");
  EXPECT_EQ(escape(std::string("\0\x1b\xff", 3)), R"(\x00\x1b\xff)");
  EXPECT_EQ(escape("\xc0\xbc"), R"(\xc0\xbc)") << "an overlong <";
  EXPECT_EQ(escape("\xe2<\xe2\x82"), R"(\xe2&lt;\xe2\x82)") << "cut short";
  EXPECT_EQ(escape("\xed\xa0\x80\xf4\x90\x80\x80"), R"(\xed\xa0\x80\xf4\x90\x80\x80)");
}

TEST(Numbers, HaveThreeDigitsAndAUnit) {
  EXPECT_EQ(time_text(0.04123), "41.2 µs");
  EXPECT_EQ(time_text(5.3), "5.30 ms");
  EXPECT_EQ(time_text(99.99), "100 ms");
  EXPECT_EQ(time_text(210e3), "3.50 min");
  EXPECT_EQ(count_text(1, "call"), "1 call");
  EXPECT_EQ(count_text(12034, "call"), "12,034 calls");
}

TEST(Scale, HasRoundTicks) {
  EXPECT_THAT(Scale::linear("", 0, 230).ticks, ElementsAre(0, 50, 100, 150, 200, 250));
  EXPECT_THAT(Scale::linear("", 0, 2, 1).ticks, ElementsAre(0, 1, 2));
  const Scale scale = Scale::logarithmic("", 2, 600);
  EXPECT_THAT(scale.ticks, ElementsAre(1, 10, 100, 1000));
  EXPECT_NEAR(scale.percent(10), 100.0 / 3, 1e-9);
}

TEST(Page, EscapesEveryName) {
  const std::string name = "<evil a='\xff\">";
  Findings findings = findings_of(1);
  findings.model = findings.target = name;
  KernelFindings& kernel = findings.kernels.front();
  kernel.name = kernel.schedule = kernel.computation = name;
  kernel.nodes = {name};
  const std::string text = page(findings);
  EXPECT_THAT(text, Not(HasSubstr("<evil")));
  EXPECT_EQ(count(text, "evil"), count(text, R"(&lt;evil a=&#39;\xff&quot;&gt;)"));
  EXPECT_GE(count(text, "evil"), 9);
}

TEST(Page, FoldsHundredsOfKernelsAndLosesNone) {
  const std::string text = page(findings_of(400));
  EXPECT_EQ(count(text, "385 more kernels"), 2);
  for (const char* part : {"<circle", "href=\"#kernel-", "id=\"kernel-"}) EXPECT_EQ(count(text, part), 400);
}

TEST(Page, DrawsDegenerateNumbers) {
  for (const double ms : {0.0, 1e-300, 1.0, 1e300}) {
    Findings findings = findings_of(2);
    findings.kernels[1] = {.name = "copy"};
    findings.curve = {{0, 0, ms}, {1, 0, ms}};
    findings.predictions = Predictions{.trials = {{.measured = 1, .predicted = -ms}}};
    const std::string text = page(findings);
    EXPECT_THAT(text, HasSubstr("Not shown: 1 kernel "));
    EXPECT_THAT(text, Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]"))) << ms;
  }
}

TEST(Page, WarnsIfTheKernelsDoNotAddUpToTheModel) {
  Findings findings = findings_of(1);
  EXPECT_THAT(page(findings), Not(HasSubstr("disturbed")));
  findings.latency_ms = 2;
  EXPECT_THAT(page(findings), HasSubstr("disturbed"));
}

TEST(Page, SaysSoIfNothingRuns) { EXPECT_THAT(page(findings_of(0)), HasSubstr("computes nothing")); }

}  // namespace
}  // namespace lw::report
