#include "compiler/codegen/cpu/instruction_trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>

#include "compiler/codegen/cpu/kernel.h"
#include "compiler/ir/interpreter.h"
#include "compiler/lower/lower.h"
#include "support/base/cache_folder.h"
#include "support/base/error.h"
#include "support/base/stable_hash.h"
#include "support/base/stopwatch.h"

namespace lw::codegen {
namespace {

struct ProductSize {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// With no instruction, of f32.
Computation trial_product(const Instruction* instruction, ProductSize size) {
  const bool is_plain = instruction == nullptr;
  const DType sums = is_plain ? DType::F32 : instruction->sum_type;
  const Axis i{"i", size.rows};
  const Axis j{"j", size.columns};
  const Axis k{"k", size.depth};
  Computation product;
  const Tensor a = product.add_input("A", is_plain ? sums : instruction->row_type, {i.extent, k.extent});
  const Tensor b = product.add_input("B", is_plain ? sums : instruction->column_type, {j.extent, k.extent},
                                     Role::Constant);
  Expr weight = b({j.var(), k.var()});
  if (!is_plain && instruction->saturates_pairs)
    weight = Expr::make(Op::ShiftRight, {weight, constant(weight.type(), 1)});
  const Tensor panels = product.add_map("P", {j, k}, weight);
  const Expr term = Expr::cast(sums, a({i.var(), k.var()})) * Expr::cast(sums, panels({j.var(), k.var()}));
  product.add_reduction("C", {i, j}, Op::Add, {k}, term, Role::Output);
  return product;
}

Schedule trial_schedule(const Instruction* instruction, ProductSize tile) {
  Schedule schedule{step::Pack{"P", 0, tile.columns},
                    step::Tile{{"C.i", "C.j", "C.k"}, {tile.rows, tile.columns, tile.depth}},
                    step::Reorder{{"C.k.i", "C.i.i", "C.j.i"}}, step::Unroll{{"C.i.i"}},
                    step::Vectorize{"C.j.i"}};
  if (instruction == nullptr) return schedule;
  schedule.insert(schedule.end(), {step::Pack{"P", 1, instruction->interleave()},
                                   step::Tensorize{"C.k.i", std::string(instruction->name)}});
  return schedule;
}

/// A compiled product, with its buffers.
class TrialRun {
 public:
  TrialRun(const Instruction* instruction, ProductSize size, ProductSize tile, const Target& host)
      : product_(trial_product(instruction, size)),
        kernel_(lower::lower(product_, trial_schedule(instruction, tile), host), host),
        workspace_(allocate(kernel_.signature().workspace_bytes(1) + 1)) {
    std::mt19937_64 random(size.depth);
    for (const Tensor& tensor : product_.arguments()) {
      const Array& array = arrays_.emplace_back(tensor.type, tensor.shape);
      // Integers take any value. Floats are small whole numbers, whose sums are exact in any order.
      for (int64_t i = 0; i < array.size(); ++i)
        Scalar::from_integer(tensor.type,
                             static_cast<int64_t>(random() % (is_float(tensor.type) ? 16 : 65536)) - 8)
            .write(array.data(), i);
    }
    for (const size_t bytes : kernel_.signature().prepared_bytes)
      arrays_.emplace_back(DType::U8, Shape{static_cast<int64_t>(bytes)});
    for (const Array& array : arrays_) buffers_.push_back(array.data());
    kernel_.prepare(buffers_, workspace_.get(), nullptr);
  }

  double seconds() {
    const Stopwatch watch;
    kernel_.run(buffers_, workspace_.get(), nullptr);
    return watch.seconds();
  }

  bool gives_plain_results() {
    seconds();
    const Array& results = arrays_[2];
    const Array expected(results.type(), results.shape());
    interpret(product_, std::array{buffers_[0], buffers_[1], expected.data()});
    return std::memcmp(results.data(), expected.data(), expected.bytes()) == 0;
  }

 private:
  Computation product_;
  Kernel kernel_;
  std::shared_ptr<void> workspace_;
  std::vector<Array> arrays_;
  std::vector<void*> buffers_;
};

}  // namespace

std::optional<double> try_instruction(const Instruction& instruction, const Target& host) {
  constexpr int kRounds = 200;
  constexpr int64_t kBytesInRow = 256;
  constexpr int64_t kTiles = 4;
  const int64_t lanes = host.lanes(sizeof(float));
  const ProductSize plain{std::min(6, (host.vector_registers - 5) / 2), 2 * lanes, 1};
  const ProductSize tile = instruction.has_tiles()
                               ? ProductSize{kTilesAlongSide * instruction.rows,
                                             kTilesAlongSide * instruction.columns, instruction.depth}
                               : ProductSize{plain.rows, plain.columns, instruction.depth};
  if (!TrialRun(&instruction, {tile.rows + 1, tile.columns + 3, (2 * tile.depth) + 1}, tile, host)
           .gives_plain_results())
    return std::nullopt;

  // A multiply-add of f32 is the clock. Both products stay in the first-level cache.
  const int64_t depth = (instruction.has_tiles() ? 2 : 4) * kBytesInRow / size_of(instruction.row_type);
  TrialRun own(&instruction, {tile.rows * (instruction.has_tiles() ? 1 : kTiles), tile.columns, depth}, tile,
               host);
  TrialRun clock(nullptr, {plain.rows * kTiles, plain.columns, kBytesInRow / 2}, plain, host);
  double own_seconds = HUGE_VAL;
  double clock_seconds = HUGE_VAL;
  for (int round = 0; round < kRounds; ++round) {
    own_seconds = std::min(own_seconds, own.seconds());
    clock_seconds = std::min(clock_seconds, clock.seconds());
  }
  const int64_t count = tile.rows * (instruction.has_tiles() ? 1 : kTiles) * tile.columns * depth /
                        (instruction.rows * instruction.columns * instruction.depth);
  const int64_t multiply_adds = plain.rows * kTiles * 2 * (kBytesInRow / 2);
  return own_seconds / clock_seconds * static_cast<double>(multiply_adds) / host.costs.issue_width /
         static_cast<double>(count);
}

namespace {

/// 0 for a wrong result. Records hold only for the default schedule that they beat, so noise must not move
/// that: the time is the table's, doubled or halved as often as the trial says.
double remembered_cycles(const Instruction& instruction, const Target& host) {
  const std::filesystem::path folder = cache_folder();
  const std::string trial = fmt::format("{}/{} {}", host.isa, host.processor, instruction.name);
  const std::filesystem::path file = folder.empty() ? folder : folder / "instructions" / stable_hash(trial);
  int doublings = 0;
  if (!(std::ifstream(file) >> doublings)) {
    const std::optional<double> cycles = try_instruction(instruction, host);
    if (!cycles) return 0;
    doublings = static_cast<int>(std::lround(std::log2(*cycles / instruction.cycles)));
    std::error_code ignored;
    std::filesystem::create_directories(file.parent_path(), ignored);
    std::ofstream(file) << doublings << '\n';
  }
  return std::ldexp(instruction.cycles, doublings);
}

}  // namespace

Target with_tried_instructions(Target host) {
  // Callers hold a ForkLock.
  static std::mutex mutex;
  static std::map<const Instruction*, double> known;
  if (host.is_foreign()) return host;
  const std::lock_guard lock(mutex);
  for (const Instruction* instruction : host.instructions()) {
    if (instruction->feature.empty()) continue;
    if (!known.contains(instruction)) known.emplace(instruction, remembered_cycles(*instruction, host));
    host.timed_cycles[std::string(instruction->name)] = known.at(instruction);
  }
  for (const Instruction* instruction : host.instructions()) {
    if (host.cycles_of(*instruction) == 0) host.features.erase(std::string(instruction->feature));
  }
  return host;
}

}  // namespace lw::codegen
