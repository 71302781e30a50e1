// Tunes the matrix product in matmul.lw and runs it: tune_and_run examples/matmul.lw
#include <loopwright/session.h>
#include <loopwright/tune.h>

#include <algorithm>
#include <iostream>

namespace {

loopwright::Array filled(float value) {
  loopwright::Array array(loopwright::DType::F32, {512, 512});
  std::fill_n(array.data<float>(), array.size(), value);
  return array;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: tune_and_run matmul.lw\n";
    return 2;
  }
  try {
    const loopwright::TuneResult result = loopwright::tune({argv[1]}, {}, {.trials = 20});
    std::cout << result.latency_ms_before << " ms before, " << result.latency_ms_after << " ms after\n";

    const loopwright::Session session(argv[1]);
    const std::vector<loopwright::Array> outputs = session.run({{"A", filled(2)}, {"B", filled(3)}});
    std::cout << "C[0, 0] = " << outputs[0].data<float>()[0] << '\n';
  } catch (const loopwright::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
