#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "loopwright/array.h"
#include "loopwright/error.h"
#include "loopwright/precision.h"

namespace loopwright {

using NamedArrays = std::map<std::string, Array>;

/// The sizes that a dimension may have, both ends included.
struct SizeRange {
  std::int64_t least = 1;
  std::int64_t most = 1;
  /// What the code is scheduled and tuned for; 0 means a power of two in the middle of the range.
  std::int64_t typical = 0;
};

/// How a model is compiled.
struct Options {
  /// The tuning database; empty means the one in the user's cache folder.
  std::filesystem::path db;
  /// 0 means one for each physical core that this process may use.
  int threads = 0;
  std::string target = "host";
  /// Shapes of inputs, by input name, for models that leave them open.
  std::map<std::string, Shape> shapes;
  /// Values of named dimensions.
  std::map<std::string, std::int64_t> dims;
  /// For kernel text: a file with a schedule or a template, which takes the place of the kernel's own.
  std::filesystem::path schedule_file;
  /// Caps on each kernel: its scratch memory over all threads, and its machine code. Tuning searches within
  /// them and files its records under them; a session throws Error for a kernel that is over one.
  std::optional<std::int64_t> max_scratch_bytes;
  std::optional<std::int64_t> max_code_bytes;
  /// Whether a kernel may run as another algorithm, such as Winograd's, which rounds differently. Tuning
  /// without them files its records apart.
  bool variants = true;
  /// With "bf16", an ONNX model's convolutions and matrix products may round their operands to bf16.
  std::string precision = "f32";
  /// Dimensions that stay open in the compiled code. The name "x:2" stands for dimension 2 of the input x.
  std::map<std::string, SizeRange> ranges;
  /// Inputs of an ONNX model that become constants. Each is converted to its input's type.
  NamedArrays values;
  /// The relative L2 error that each float output may have. Tuning lowers the precision of layers within it,
  /// and a session uses what was tuned for it or for a tighter one.
  std::optional<double> tolerance;
};

/// What a session with these options would use. Nothing if the model was not tuned for their tolerance.
LOOPWRIGHT_API std::optional<TunedPrecision> tuned_precision(const std::filesystem::path& model,
                                                             const Options& options);

/// The precision that the options ask for, or "f32" if their target would be no faster for it.
LOOPWRIGHT_API std::string precision_in_effect(const Options& options);

/// A model given as the text of a `.lw` file.
struct KernelText {
  std::string text;
  /// A schedule or a template, which takes the place of any in `text`; empty for none.
  std::string schedule;
  /// Whether the shapes of the inputs overrule the values that the text gives its sizes. They always decide
  /// those that have none.
  bool takes_sizes_from_inputs = false;
};

/// An input or output as the model declares it.
struct TensorInfo {
  /// A size, or the name of an open dimension (empty if it has none).
  using Dimension = std::variant<std::int64_t, std::string>;

  std::string name;
  DType type;
  std::vector<Dimension> shape;
  /// Without a rank, `shape` is empty and says nothing.
  bool has_rank = true;
  /// Whether it is a sequence of such tensors, and whether it may be absent.
  bool is_sequence = false;
  bool is_optional = false;
};

/// What an ONNX model says about itself. Kernel text says nothing.
struct ModelMetadata {
  std::string producer_name;
  std::string graph_name;
  std::string domain;
  std::string description;
  std::string graph_description;
  std::int64_t version = 0;
  std::map<std::string, std::string> properties;
};

/// An input or output of any kind: an absent optional value, a tensor, or a sequence of tensors.
using Value = std::variant<std::monostate, Array, std::vector<Array>>;
using NamedValues = std::map<std::string, Value>;

struct KernelTime {
  std::string name;
  /// How many times one run of the model calls it.
  int calls = 0;
  /// The sum over those calls.
  double latency_ms = 0;
  double gflops = 0;
  bool tuned = false;
  /// Whether its schedule is the one written for the kernel, or a point of its template.
  bool written = false;
  /// The names of the model's nodes that its calls compute.
  std::vector<std::string> nodes;
};

struct BenchResult {
  double latency_ms = 0;
  std::vector<KernelTime> kernels;
};

struct VerifyResult {
  /// The largest error of any output, as a share of that output's largest value.
  double error = 0;
  /// The first node whose result differs from the unoptimised graph's; nothing if the model matches.
  std::optional<std::string> first_difference;
};

/// What `Session::show` can print about each task.
enum class Listing : std::uint8_t { Computation, Sketches, Schedule, Loops, Assembly };

struct TaskListing {
  std::string name;
  int calls = 0;
  bool tuned = false;
  std::string text;
  /// Whether its schedule is the one written for the kernel, or a point of its template.
  bool written = false;
};

/// A model compiled for this machine, with the schedule written for it or else the best in the database.
class LOOPWRIGHT_API Session {
 public:
  /// Compiles at once if `options` settle every input's shape; any other shape compiles on first use.
  explicit Session(const std::filesystem::path& model, const Options& options = {});
  explicit Session(const KernelText& kernel, const Options& options = {});
  /// The contents of an ONNX file that holds all of its weights.
  static Session from_bytes(std::string_view model, const Options& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const;
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const;
  /// The weights that the model also lists as inputs. A run may be given others in their place.
  [[nodiscard]] const std::vector<TensorInfo>& overridable_initializers() const;
  [[nodiscard]] ModelMetadata metadata() const;
  /// Nothing without a tolerance, or if the model was not tuned for it.
  [[nodiscard]] std::optional<TunedPrecision> tuned_precision() const;
  /// How often it has compiled the model: once for each shape, or range of shapes, that was new to it.
  [[nodiscard]] std::int64_t compilations() const;
  /// Waits for the code that is being made in the background, for shapes that recur.
  void finish_compiling() const;

  /// Returns the outputs in the order of `outputs()`. Safe to call from several threads.
  [[nodiscard]] std::vector<Array> run(const NamedArrays& inputs) const;
  /// The same for a model that has sequences or optional values among its inputs or outputs.
  [[nodiscard]] std::vector<Value> run_values(const NamedValues& inputs) const;
  /// The same as `run`, but it fills the caller's arrays, one for each output in order. They may overlap the
  /// inputs.
  void run_into(const NamedArrays& inputs, std::span<const Array> outputs) const;
  /// The same as `run`, but some outputs overwrite inputs of their own shape, which are then returned in
  /// their place. `places` names the input for each such output. If that output is a cache with some new
  /// rows, only those are written.
  [[nodiscard]] std::vector<Array> run_in_place(const NamedArrays& inputs,
                                                const std::map<std::string, std::string>& places) const;

  /// Times the model for about `seconds`. Inputs that are not given are generated.
  [[nodiscard]] BenchResult bench(double seconds = 2, const NamedArrays& inputs = {}) const;
  /// Compares with the unoptimised graph. Inputs that are not given are generated; it throws Error if those
  /// give outputs that are not finite.
  [[nodiscard]] VerifyResult verify(const NamedArrays& inputs = {}) const;
  /// Kernel text is shown under its own names.
  [[nodiscard]] std::vector<TaskListing> show(Listing listing) const;
  /// The loops after the first `steps` steps of each schedule, or after all of a shorter one.
  [[nodiscard]] std::vector<TaskListing> show_after_step(std::int64_t steps) const;
  /// The loops after a pass of lowering. The Error for an unknown name lists the passes.
  [[nodiscard]] std::vector<TaskListing> show_after_pass(const std::string& pass) const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace loopwright
