#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "frontend/graph/graph.h"

namespace lw::importer {

inline constexpr int kOldestOpset = 7;
/// A later opset may change what an operator means.
inline constexpr int kNewestOpset = 29;

// Operators of our own, which `expand_nodes` adds. No opset has them.
inline constexpr int kNever = kNewestOpset + 1;
/// Gives another key for random numbers each time that it runs.
inline constexpr std::string_view kRandomKey = "RandomKey";
/// The most samples that a RoiAlign takes along each side of a bin.
inline constexpr std::string_view kRoiSamples = "RoiSamples";
/// A MatMul by weights that a DequantizeLinear gives block by block.
inline constexpr std::string_view kMatMulOfBlocks = "MatMulOfBlocks";

class NodeReader;

/// Adds a node of the file to the graph, and gives its first output. It refuses open sizes that it cannot
/// follow.
using Import = std::function<graph::ValueId(NodeReader&)>;

/// What an operator does with inputs of f16 or bf16.
enum class Halves : std::uint8_t {
  /// It computes in f32, from the unrounded results of other nodes.
  Widened,
  /// It only moves elements, and so passes on both the rounded and the unrounded ones.
  Moved,
  /// It converts them, and reads them rounded.
  Rounded,
};

struct Operator {
  std::string_view name;
  /// The first opset that has it; 0 for one of another domain.
  int since;
  /// Empty for one that the session carries out, between the graphs of a flow.
  Import import;
  /// The inputs whose elements must be known to build the graph.
  std::vector<size_t> constant_inputs;
  /// The inputs of which only the type and the shape matter.
  std::vector<size_t> unread_inputs;
  /// The inputs that it compares or converts, and so reads rounded to f16 whatever `halves` says.
  std::vector<size_t> rounded_inputs;

  /// Its family says.
  Halves halves = Halves::Widened;
};

/// Null for one that is not supported.
const Operator* find_operator(std::string_view name);

// The families, each in its own file under operators/.
std::vector<Operator> activation_operators();          // Functions of one element
std::vector<Operator> arithmetic_operators();          // Elementwise on several inputs; comparisons
std::vector<Operator> attention_operators();           // Attention and rotary embeddings
std::vector<Operator> block_operators();               // Between depth and space
std::vector<Operator> block_quantization_operators();  // On weights with a scale for each block
std::vector<Operator> constant_operators();            // Tensors made from attributes, shapes or scalars
std::vector<Operator> conversion_operators();          // Casts
std::vector<Operator> flow_operators();    // Loops, sequences, and results whose size comes from data
std::vector<Operator> gather_operators();  // Reads at indices from data
std::vector<Operator> loss_operators();    // Losses
std::vector<Operator> matrix_operators();  // Matrix products and Einsum
std::vector<Operator> microsoft_attention_operators();     // ONNX Runtime's attention
std::vector<Operator> microsoft_decoder_operators();       // Its attention with a cache, and its rotation
std::vector<Operator> microsoft_fused_operators();         // Those of ONNX Runtime's optimiser
std::vector<Operator> microsoft_quantization_operators();  // Those of ONNX Runtime's quantiser
std::vector<Operator> normalization_operators();           // Softmax and the normalisations
std::vector<Operator> quantization_operators();            // To, from and on quantised integers
std::vector<Operator> random_operators();                  // Random numbers
std::vector<Operator> ranking_operators();                 // TopK and its kin
std::vector<Operator> rearranging_operators();             // Copies, such as Concat and Pad
std::vector<Operator> recurrent_operators();               // RNN, GRU and LSTM
std::vector<Operator> reduction_operators();               // Reductions and running sums
std::vector<Operator> region_operators();                  // RoiAlign, DeformConv and Col2Im
std::vector<Operator> resampling_operators();              // Resize and GridSample
std::vector<Operator> scatter_operators();                 // Writes at indices from data
std::vector<Operator> signal_operators();                  // Fourier transforms and their windows
std::vector<Operator> view_operators();                    // What strides can express
std::vector<Operator> window_operators();                  // Convolutions and pools

}  // namespace lw::importer
