// Writes a kernel from einsum subscripts, tunes it and runs it.
#include <loopwright/einsum.h>
#include <loopwright/session.h>
#include <loopwright/tune.h>

#include <algorithm>
#include <iostream>

int main() {
  const loopwright::Array ones(loopwright::DType::F32, {64, 64});
  std::fill_n(ones.data<float>(), ones.size(), 1.0F);
  const loopwright::EinsumOperand matrix{ones.type(), ones.shape()};
  try {
    const loopwright::KernelText kernel{loopwright::einsum_text("ij,jk,kl->il", {matrix, matrix, matrix}),
                                        ""};
    std::cout << kernel.text;
    loopwright::tune_kernel(kernel, {}, {.trials = 5});

    const loopwright::Session session(kernel);
    const std::vector<loopwright::Array> outputs = session.run({{"x0", ones}, {"x1", ones}, {"x2", ones}});
    std::cout << "out[0, 0] = " << outputs[0].data<float>()[0] << '\n';
  } catch (const loopwright::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
