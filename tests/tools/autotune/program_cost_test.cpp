#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "support/base/error_text.h"
#include "support/base/scratch_folder.h"
#include "tools/autotune/cost_checks.h"

namespace loopwright::autotune {
namespace {

using lw::error_text;
using testing::ElementsAre;
using testing::HasSubstr;

class ProgramCost : public testing::Test {
 protected:
  [[nodiscard]] std::string in_folder(const std::string& command) const {
    return "cd '" + (folder_ / "").string() + "'; " + command;
  }

  [[nodiscard]] Outcome cost_of_file(const std::string& bytes) const {
    folder_.write("written", bytes);
    return program_cost({.run_command = in_folder("cp written cost"), .cost_file = folder_ / "cost"})(
        configuration_of());
  }

  /// A command whose child and grandchild hold a FIFO open, and never end.
  std::string endless_family() {
    mkfifo((folder_ / "fifo").c_str(), 0600);
    fifo_ = open((folder_ / "fifo").c_str(), O_RDONLY | O_NONBLOCK);
    return in_folder("exec 5> fifo; (trap '' TERM INT; echo > started; sleep 1000) & sleep 1000");
  }
  [[nodiscard]] bool family_has_started() const { return std::filesystem::exists(folder_ / "started"); }
  [[nodiscard]] bool family_ends() const {
    pollfd watch{.fd = fifo_, .events = POLLIN};
    const bool hung_up = poll(&watch, 1, 30'000) == 1;
    close(fifo_);
    return hung_up;
  }

  lw::ScratchFolder folder_;
  int fifo_ = -1;
};

TEST_F(ProgramCost, ValuesArriveAsVariablesAndAreNeverRun) {
  const std::string text = "a b 'c' \"d\"; $(touch ran) `touch ran`\nX=1";
  const CostFunction cost =
      program_cost({.compile_command = in_folder("printf %s \"$TEXT|$FLAG|$HOME\" > seen"),
                    .run_command = in_folder("echo $N $RATE > cost"),
                    .cost_file = folder_ / "cost"});
  const Outcome outcome =
      cost(configuration_of({{"N", 4}, {"RATE", 0.5}, {"TEXT", text}, {"FLAG", true}, {"HOME", "ours"}}));
  EXPECT_THAT(outcome.cost, ElementsAre(4, 0.5));
  EXPECT_EQ(folder_.read("seen"), text + "|1|ours");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "ran"));
}

TEST_F(ProgramCost, RefusesWhatCannotRun) {
  const CostFunction cost = program_cost({.run_command = "true"});
  for (const char* name : {"a=b", "tile size", "2x"}) {
    EXPECT_THAT(error_text([&] { cost(configuration_of({{name, 1}})); }),
                HasSubstr("cannot be an environment variable"));
  }
  EXPECT_THAT(error_text([&] { cost(configuration_of({{"A", std::string(1, '\0')}})); }), HasSubstr("NUL"));
  EXPECT_THAT(error_text([] { program_cost({}); }), HasSubstr("needs a run command"));
  EXPECT_THAT(error_text([] { program_cost({.run_command = "true", .timeout = Seconds(0)}); }),
              HasSubstr("above 0"));
  std::filesystem::create_directory(folder_ / "cost");
  EXPECT_THAT(error_text([&] { return cost_of_file("1"); }), HasSubstr("must be a plain file"));
}

TEST_F(ProgramCost, WithoutAFileTheCostIsNanoseconds) {
  EXPECT_THAT(program_cost({.run_command = "sleep 0.02"})(configuration_of()).cost,
              ElementsAre(testing::Ge(2e7)));
}

TEST_F(ProgramCost, FailuresCarryTheStatusAndTheEndOfTheOutput) {
  const Configuration none = configuration_of();
  const Outcome noisy =
      program_cost({.compile_command = "seq 100000; echo last >&2; exit 3", .run_command = "true"})(none);
  EXPECT_TRUE(fails(noisy, Failure::Compile, "the compile command failed: exit status 3\n..."));
  EXPECT_THAT(noisy.message, testing::EndsWith("100000\nlast"));
  EXPECT_LT(noisy.message.size(), 2100U);
  EXPECT_TRUE(fails(program_cost({.run_command = "kill -s KILL $$"})(none), Failure::Run, "Killed"));
  EXPECT_TRUE(fails(program_cost({.run_command = "readlink /proc/self/fd/0; false"})(none), Failure::Run,
                    "/dev/null"));
}

TEST_F(ProgramCost, ReadsCostFilesAsPeopleWriteThem) {
  EXPECT_THAT(cost_of_file("\xEF\xBB\xBF  +1.5e3\r\n\r\n").cost, ElementsAre(1500));
  EXPECT_THAT(cost_of_file("1, -2\t.5;4.0,5\r\n6").cost, ElementsAre(1, -2, 0.5, 4, 5, 6));
  EXPECT_TRUE(fails(cost_of_file(" \n"), Failure::Run, "holds no number"));
  EXPECT_TRUE(fails(cost_of_file("12 ms"), Failure::Run, "has \"ms\" where a finite number should be"));
  EXPECT_TRUE(fails(cost_of_file("nan"), Failure::Run, "finite"));
  EXPECT_TRUE(fails(cost_of_file("1,5"), Failure::Run, "could be one number or several"));
  EXPECT_TRUE(fails(cost_of_file("\xFF\xFE"
                                 "1"),
                    Failure::Run, "UTF-16"));
  EXPECT_TRUE(fails(cost_of_file(std::string(5000, '1')), Failure::Run, "longer than 4096 bytes"));
}

TEST_F(ProgramCost, RemovesOnlyCostsAndWhatTheCommandWrote) {
  const Program program{.run_command = in_folder("echo oops > cost"), .cost_file = folder_ / "cost"};
  folder_.write("cost", "int main() {}");
  EXPECT_THAT(error_text([&] { program_cost(program); }), HasSubstr("something other than a cost"));
  EXPECT_EQ(folder_.read("cost"), "int main() {}");
  folder_.write("cost", "\n");
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(fails(program_cost(program)(configuration_of()), Failure::Run, "oops"));
  }
}

TEST_F(ProgramCost, NeverReadsAStaleCost) {
  folder_.write("cost", "1");
  const CostFunction cost = program_cost({.run_command = "true", .cost_file = folder_ / "cost"});
  EXPECT_TRUE(fails(cost(configuration_of()), Failure::Run, "was not written"));
}

TEST_F(ProgramCost, ATimeOutKillsAllThatTheCommandStarted) {
  const auto await_start = [&] {
    while (!family_has_started()) std::this_thread::yield();
  };
  const CostFunction cost = program_cost(
      {.run_command = endless_family(), .timeout = Seconds(0.05), .check_interrupt = await_start});
  EXPECT_TRUE(fails(cost(configuration_of()), Failure::Timeout, "the run command was killed after 0.05 s"));
  EXPECT_TRUE(family_ends());
}

TEST_F(ProgramCost, AnInterruptKillsAllThatTheCommandStarted) {
  const auto interrupt = [&] {
    if (family_has_started()) throw Interrupted{};
  };
  const CostFunction cost = program_cost({.run_command = endless_family(), .check_interrupt = interrupt});
  EXPECT_THROW(cost(configuration_of()), Interrupted);
  EXPECT_TRUE(family_ends());
}

TEST_F(ProgramCost, TheCommandDiesWithAKilledTuner) {
  const auto die = [&] {
    if (family_has_started()) raise(SIGKILL);
  };
  const CostFunction cost = program_cost({.run_command = endless_family(), .check_interrupt = die});
  const pid_t tuner = fork();
  if (tuner == 0) _exit(cost(configuration_of()).valid() ? 0 : 1);
  waitpid(tuner, nullptr, 0);
  EXPECT_TRUE(family_ends());
}

TEST_F(ProgramCost, ThreadsDoNotDisturbEachOther) {
  const CostFunction cost = program_cost({.run_command = "echo own $N; exit $N"});
  std::vector<std::jthread> threads;
  for (int n = 1; n <= 8; ++n) {
    threads.emplace_back([&cost, n] {
      const std::string words = "status " + std::to_string(n) + "\nown " + std::to_string(n);
      for (int i = 0; i < 5; ++i) EXPECT_TRUE(fails(cost(configuration_of({{"N", n}})), Failure::Run, words));
    });
  }
}

}  // namespace
}  // namespace loopwright::autotune
