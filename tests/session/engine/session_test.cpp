#include "loopwright/session.h"

#include <thread>

#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "session/engine/fixtures.h"
#include "tuner/search/stored.h"

namespace lw::engine {
namespace {

using loopwright::Listing;
using loopwright::NamedArrays;
using loopwright::Session;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class SessionTest : public FolderTest {
 protected:
  Session kernel(std::string_view text) { return Session(write("kernel.lw", text), options); }
  Session open_shapes() { return Session(write("open.onnx", onnx_with_open_shapes()), options); }

  /// Files `schedule` as the best one for a kernel.
  void record(std::string_view text, std::string schedule) {
    const Target target = find_target(options.target, options.threads);
    const Task task{{with_canonical_names(lang::parse_computation(text))}};
    const records::Record record{.computation = to_text(task.variants.front()),
                                 .schedule = std::move(schedule),
                                 .target = target.key(),
                                 .threads = target.threads,
                                 .compiler = std::string(records::compiler_version()),
                                 .baseline = search::baseline_of(task, target),
                                 .status = records::Record::Status::Accepted,
                                 .seconds = 1,
                                 .incumbent_seconds = 2,
                                 .gain = 2};
    records::RecordStore(options.db, records::RecordStore::Access::Write).add({&record, 1});
  }

  const Array a = array_of({2, 3}, {1, 2, 3, 4, 5, 6});
  const Array b = array_of({3, 2}, {1, 0, 0, 1, 1, 1});
};

TEST_F(SessionTest, RunsAKernelAndLeavesNoDatabase) {
  const Session session = kernel(kMatmul);
  ASSERT_EQ(session.inputs().size(), 2);
  EXPECT_EQ(session.outputs().at(0).name, "C");
  const Array c = session.run({{"A", a}, {"B", b}}).at(0);
  EXPECT_THAT(c.shape(), ElementsAre(2, 2));
  EXPECT_THAT(values_of(c), ElementsAre(4, 5, 10, 11));
  EXPECT_FALSE(std::filesystem::exists(options.db));
}

TEST_F(SessionTest, EachRunSeesItsOwnConstantsAndKeepsEarlierOutputs) {
  options.dims = {{"M", 12}, {"N", 48}, {"K", 32}};
  const Session session = kernel(kMatmul);
  const Array ones = array_of({12, 32}, std::vector<float>(size_t{12} * 32, 1));
  const Array weights = array_of({32, 48}, std::vector<float>(size_t{32} * 48, 1));
  const Array first = session.run({{"A", ones}, {"B", weights}}).at(0);
  std::fill_n(weights.data<float>(), weights.size(), 2);
  EXPECT_THAT(values_of(session.run({{"A", ones}, {"B", weights}}).at(0)), Each(64));
  EXPECT_THAT(values_of(first), Each(32));
}

TEST_F(SessionTest, StridedTensorsAreFlatArrays) {
  const Session session = kernel(R"(input X: f32[2] strides [2]
output Y[i < 2] strides [3] = X[i] + 1
output N[] = sum(i < 2) i64(X[i]))");
  const std::vector<Array> outputs = session.run({{"X", array_of({3}, {1, 9, 2})}});
  EXPECT_THAT(values_of(outputs.at(0)), ElementsAre(2, 0, 0, 3));
  EXPECT_THAT(values_of<int64_t>(outputs.at(1)), ElementsAre(3));
}

TEST_F(SessionTest, ConcurrentCallersWithChangingShapesGetTheirOwnResults) {
  const Session session = open_shapes();
  const auto call = [&](float value) {
    for (int64_t round = 0; round < 40; ++round) {
      const int64_t batch = 1 + (round % 3);
      const Array x = array_of({batch, 2}, std::vector<float>(static_cast<size_t>(2 * batch), value));
      const Array y = session.run({{"x", x}, {"b", x}}).at(0);
      EXPECT_THAT(y.shape(), ElementsAre(batch, 2));
      EXPECT_THAT(values_of(y), Each(std::max(2 * value, 0.0F)));
    }
  };
  std::vector<std::jthread> callers;
  for (const float value : {-1.0F, 1.0F, 2.0F, 3.0F}) callers.emplace_back(call, value);
}

TEST_F(SessionTest, ABadIndexFailsOneRunOnly) {
  const Session session = kernel("input X: f32[2]\ninput I: i64[]\noutput Y[] = X[checked(I[], 2)]");
  const auto pick = [&](int64_t index) {
    return session.run({{"X", array_of({2}, {5, 6})}, {"I", array_of<int64_t>({}, {index}, DType::I64)}});
  };
  EXPECT_THAT(error_of([&] { return pick(2); }), AllOf(HasSubstr("in kernel (Y): "), HasSubstr("index")));
  EXPECT_THAT(values_of(pick(1).at(0)), ElementsAre(6));
  EXPECT_FALSE(session.verify().first_difference);
}

TEST_F(SessionTest, RefusesWrongInputs) {
  const Session session = kernel(kMatmul);
  const auto running = [&](const NamedArrays& inputs) {
    return error_of([&] { return session.run(inputs); });
  };
  EXPECT_EQ(running({{"A", a}, {"b", b}}), "the model has no input 'b'; its inputs are: A, B");
  EXPECT_EQ(running({{"A", a}}), "input 'B' is missing; the model expects f32[3, 2]");
  EXPECT_EQ(running({{"A", a}, {"B", a}}), "input 'B' has shape [2, 3], but the model expects [3, 2]");
  EXPECT_EQ(running({{"A", a}, {"B", Array(DType::F32, {6})}}),
            "input 'B' has shape [6] of rank 1, but the model expects [3, 2] of rank 2");
  EXPECT_EQ(running({{"A", a}, {"B", Array(DType::F64, {3, 2})}}),
            "input 'B' has type f64, but the model expects f32");
}

TEST_F(SessionTest, RefusesWrongOptionsAndFiles) {
  const auto opening = [&](loopwright::Options wrong) {
    wrong.db = options.db;
    return error_of([&] { return Session(write("kernel.lw", kMatmul), wrong); });
  };
  EXPECT_EQ(opening({.dims = {{"Q", 1}}}), "there is no dimension 'Q'; the named dimensions are: K, M, N");
  EXPECT_EQ(opening({.shapes = {{"Z", {1}}}}),
            "a shape is given for 'Z', which is not an input; the inputs are: A, B");
  EXPECT_EQ(opening({.shapes = {{"A", {2, 4}}}}), "input 'A' has shape [2, 4], but the model expects [2, 3]");
  EXPECT_THAT(opening({.threads = -1}), HasSubstr("cannot use -1 threads"));
  EXPECT_THAT(error_of([&] { return Session(folder / "none.lw", options); }),
              HasSubstr("none.lw: No such file or directory"));
  std::filesystem::create_directory(folder / "folder.lw");
  EXPECT_THAT(error_of([&] { return Session(folder / "folder.lw", options); }),
              HasSubstr("folder.lw: Is a directory"));
  EXPECT_THAT(error_of([&] { return kernel("output R[] = ?"); }), HasSubstr("kernel.lw:1:14: "));

  options.db = write("damaged.db", std::string(4096, 'x'));
  EXPECT_THAT(error_of([&] { return open_shapes(); }), HasSubstr("damaged.db"));
}

TEST_F(SessionTest, SaysWhichOptionsWouldSettleAShape) {
  EXPECT_EQ(error_of([&] { return open_shapes().bench(0); }),
            "the model has open dimensions: give --dim batch=N and --shape b=... to fit [batch, ?] (in "
            "Python and C++, use dims or shapes)");
  options.dims = {{"batch", 3}};
  EXPECT_EQ(error_of([&] { return open_shapes().show(Listing::Loops); }),
            "the model has open dimensions: give --shape b=... to fit [batch, ?] (in Python and C++, use "
            "dims or shapes)");
  options.shapes = {{"b", {4, 1}}};
  EXPECT_THAT(error_of([&] { return open_shapes(); }), HasSubstr("[3, 2] and [4, 1] do not broadcast"));

  options.dims = {};
  const Session session = open_shapes();
  EXPECT_FALSE(session.verify().first_difference);
  EXPECT_FALSE(session.verify({{"b", b}}).first_difference);
}

TEST_F(SessionTest, BenchAccountsForEachKernel) {
  const loopwright::BenchResult result = kernel(kMatmul).bench(0.01);
  ASSERT_EQ(result.kernels.size(), 1);
  EXPECT_EQ(result.kernels[0].calls, 1);
  EXPECT_FALSE(result.kernels[0].tuned);
  EXPECT_NEAR(result.kernels[0].latency_ms, result.latency_ms, 1e-6);
  EXPECT_NEAR(result.kernels[0].gflops * result.kernels[0].latency_ms * 1e6, 24, 1e-6);
  EXPECT_EQ(error_of([&] { return kernel(kMatmul).bench(-1); }), "cannot time a model for -1 seconds");
}

TEST_F(SessionTest, VerifiesAKernelTooLargeToRunUnscheduled) {
  options.dims = {{"M", 1301}, {"N", 1283}, {"K", 1259}};
  EXPECT_FALSE(kernel(kMatmul).verify().first_difference);
}

TEST_F(SessionTest, ShowsEveryListing) {
  const Session session = kernel(kMatmul);
  const auto text = [&](Listing listing) { return session.show(listing).at(0).text; };
  EXPECT_THAT(lang::parse_computation(text(Listing::Computation)).arguments().back().shape,
              ElementsAre(2, 2));
  EXPECT_EQ(to_text(lang::parse_schedule(text(Listing::Schedule))), text(Listing::Schedule));
  EXPECT_THAT(text(Listing::Sketches), HasSubstr("# sketch 1"));
  EXPECT_NE(text(Listing::Loops), "");
  EXPECT_THAT(text(Listing::Assembly), HasSubstr("ret"));
}

TEST_F(SessionTest, UsesTheStoredSchedule) {
  const Computation computation = with_canonical_names(lang::parse_computation(kMatmul));
  const Stage& stage = computation.stages.at(0);
  const std::string schedule = fmt::format("unroll {}\n", stage.name().dot(stage.axes.at(0).name.str()));
  record(kMatmul, schedule);

  const Session session = kernel(kMatmul);
  EXPECT_TRUE(session.show(Listing::Schedule).at(0).tuned);
  EXPECT_EQ(session.show(Listing::Schedule).at(0).text, "unroll C.i\n");
  EXPECT_THAT(values_of(session.run({{"A", a}, {"B", b}}).at(0)), ElementsAre(4, 5, 10, 11));
}

TEST_F(SessionTest, AWrittenScheduleRunsWhateverIsStored) {
  record(kMatmul, "unroll y0.i0\n");
  const Session session = kernel(std::string(kMatmul) + "schedule:\nunroll C.j\n");
  const loopwright::TaskListing shown = session.show(Listing::Schedule).at(0);
  EXPECT_EQ(shown.text, "unroll C.j\n");
  EXPECT_TRUE(shown.written);
  EXPECT_FALSE(shown.tuned);
  EXPECT_THAT(values_of(session.run({{"A", a}, {"B", b}}).at(0)), ElementsAre(4, 5, 10, 11));
  EXPECT_FALSE(session.verify().first_difference);
}

TEST_F(SessionTest, PassesOverAStoredScheduleThatIsIllegal) {
  record(kMatmul, "unroll no.such.loop\n");
  const Session session = kernel(kMatmul);
  EXPECT_FALSE(session.show(Listing::Schedule).at(0).tuned);
  EXPECT_THAT(values_of(session.run({{"A", a}, {"B", b}}).at(0)), ElementsAre(4, 5, 10, 11));
}

}  // namespace
}  // namespace lw::engine
