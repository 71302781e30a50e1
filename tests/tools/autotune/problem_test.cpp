#include "loopwright/autotune/problem.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "loopwright/autotune/tuner.h"
#include "support/base/error.h"

namespace loopwright::autotune {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename T>
std::vector<T> elements_of(const KernelArgument& argument) {
  std::vector<T> elements(argument.bytes.size() / sizeof(T));
  std::ranges::copy(argument.bytes, std::as_writable_bytes(std::span(elements)).begin());
  return elements;
}

class ProblemFile : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }

  /// Its parameters are `n`, which is 8 or 16, and `tile`, which is 3.
  Problem problem(const std::string& members = "") const {
    write("k.cl", "\xEF\xBB\xBFsource");
    return Problem(write("p.json", "{" + members + R"("ConfigurationSpace": {"TuningParameters": [
        {"Name": "n", "Type": "int", "Values": "[8, 16]"}, {"Name": "tile", "Type": "uint", "Values": [3]}]}})"));
  }

  DeviceKernel kernel(const std::string& language, const std::string& members) const {
    return problem(
               R"("KernelSpecification": {"KernelName": "k", "KernelFile": "k.cl", "LocalSize": {"X": "n"},
        "GlobalSize": {"X": "100", "Y": 2}, "Language": ")" +
               language + '"' + members + "},")
        .kernel();
  }

  const fs::path folder_ = fs::temp_directory_path() / fmt::format("loopwright-problem-{}", getpid());
};

TEST_F(ProblemFile, ConvertsLaunchSizesBetweenLanguages) {
  const Configuration first = problem().space().configuration({0, 0});
  EXPECT_THAT(kernel("OpenCL", "").inner(first), ElementsAre(8, 1, 1));
  EXPECT_THAT(kernel("OpenCL", "").outer(first), ElementsAre(100, 2, 1));
  EXPECT_THAT(kernel("CUDA", "").outer(first), ElementsAre(100, 2, 1));
  EXPECT_THAT(kernel("OpenCL", R"(, "GlobalSizeType": "CUDA")").outer(first), ElementsAre(800, 2, 1));
  EXPECT_THAT(kernel("CUDA", R"(, "GlobalSizeType": "OpenCL")").outer(first), ElementsAre(13, 2, 1));
  const std::string divided = R"(, "ProblemSize": [50, 7], "GridDivX": ["n", "tile"])";
  EXPECT_THAT(kernel("CUDA", divided).outer(first), ElementsAre(3, 7, 1));
  EXPECT_THAT(kernel("OpenCL", divided).outer(first), ElementsAre(24, 7, 1));
}

TEST_F(ProblemFile, FillsArguments) {
  write("raw.bin", "\1\2\3");
  const DeviceKernel read = kernel("CUDA", R"json(, "ProblemSize": 13, "SharedMemory": 64, "Arguments": [
      {"Type": "int64", "MemoryType": "Scalar", "FillValue": 9007199254740993},
      {"Type": "float2", "MemoryType": "Vector", "Size": 2, "FillType": "Generator", "DataSource": "i / 2"},
      {"Type": "uint8", "MemoryType": "Vector", "Size": "tile", "FillType": "BinaryRaw", "DataSource": "raw.bin"},
      {"Type": "double", "MemoryType": "Symbol", "Size": "max(n) - ProblemSize[0]", "FillType": "Random",
       "FillValue": 5, "Name": "table"}])json");
  EXPECT_EQ(read.source, "source");
  ASSERT_EQ(read.arguments.size(), 5);
  EXPECT_THAT(elements_of<std::int64_t>(read.arguments[0]), ElementsAre(9007199254740993));
  EXPECT_THAT(elements_of<float>(read.arguments[1]), ElementsAre(0, 0.5, 1, 1.5));
  EXPECT_THAT(elements_of<char>(read.arguments[2]), ElementsAre(1, 2, 3));
  const auto random = testing::AllOf(testing::Gt(0), testing::Lt(5));
  EXPECT_THAT(elements_of<double>(read.arguments[3]), ElementsAre(random, random, random));
  EXPECT_EQ(read.arguments[3].name, "table");
  EXPECT_EQ(read.arguments[4].bytes.size(), 64);
}

TEST_F(ProblemFile, ValidatesByEachMethod) {
  const auto difference = [&](const std::string& method, std::vector<double> found) {
    const DeviceKernel read = kernel("OpenCL", R"(,
        "Arguments": [{"Name": "y", "Type": "double", "MemoryType": "Vector", "Size": 2}],
        "ReferenceArguments": [{"TargetName": "y", "FillType": "Constant", "FillValue": 10,
                                "ValidationThreshold": 0.5, "ValidationMethod": ")" +
                                                   method + "\"}]");
    return read.checks.at(0).difference(std::as_bytes(std::span(found)));
  };
  EXPECT_EQ(difference("SideBySideComparison", {10.4, 9.6}), "");
  EXPECT_EQ(difference("SideBySideComparison", {10, 11}), "element 1 is 11 instead of 10");
  EXPECT_NE(difference("SideBySideComparison", {std::numeric_limits<double>::quiet_NaN(), 10}), "");
  EXPECT_NE(difference("AbsoluteDifference", {10.4, 9.6}), "");
  EXPECT_EQ(difference("SideBySideRelativeComparison", {14, 6}), "");
  EXPECT_NE(difference("SideBySideRelativeComparison", {16, 10}), "");
}

TEST_F(ProblemFile, RefusesAnArgumentByName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("Type": "half", "Size": 1)", "KernelSpecification.Arguments[0].Type: 'half' is not supported"},
      {R"("Type": "float", "Size": 1, "FillType": "Script")", "'Script' is not supported"},
      {R"("Type": "float", "Size": "n")", "cannot change with the parameter n"},
      {R"("Type": "float", "Size": "10 ** 12")", "limit of 4 GiB"},
      {R"("Type": "int8", "Size": 1, "FillValue": 200)", "cannot hold 200"},
      {R"("Type": "int8", "Size": 1, "FillType": "BinaryRaw", "DataSource": "k.cl")", "has 9 bytes"}};
  for (const auto& [members, cause] : cases) {
    const std::string argument = R"(, "Arguments": [{"MemoryType": "Vector", )" + members + "}]";
    EXPECT_THAT([&] { kernel("OpenCL", argument); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST_F(ProblemFile, ResultsReplayAsTheyWereWritten) {
  const Space space({{"flag", Range::set({true, false})},
                     {"rate", Range::set({0.1, 2.0})},
                     {"word", Range::set({"1", "a\""})}});
  Tuner tuner(space, {.technique = make_technique("exhaustive")});
  int calls = 0;
  const History& history = tuner.tune([&](const Configuration&) {
    return ++calls <= 4 ? Outcome(static_cast<Failure>(calls - 1), "why") : Outcome(Cost{1.0 / calls, 7});
  });
  ASSERT_TRUE(ResultsFile(folder_ / "r.json.gz").write(history, {{"time", "seconds"}, {"energy", "J"}}));

  const NamedCost replayed = replay(folder_ / "r.json.gz", space).cost;
  EXPECT_EQ(replayed.objectives.at(1).unit, "J");
  ASSERT_EQ(history.evaluations.size(), 8);
  for (const Evaluation& evaluation : history.evaluations) {
    const Outcome outcome = replayed.function(evaluation.configuration);
    EXPECT_EQ(outcome.cost, evaluation.outcome.cost);
    EXPECT_EQ(outcome.failure, evaluation.outcome.failure);
  }
}

TEST(TechniqueName, ReadsAsPeopleWriteIt) {
  EXPECT_EQ(standard_technique_name("SimulatedAnnealing"), "simulated-annealing");
  EXPECT_EQ(standard_technique_name("brute_force"), "exhaustive");
  EXPECT_EQ(standard_technique_name("Random Search"), "random");
  EXPECT_THAT([] { standard_technique_name("pso"); }, ThrowsMessage<Error>(HasSubstr("torczon")));
}

}  // namespace
}  // namespace loopwright::autotune
