#include "decoder.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "interruptible.h"
#include "loopwright/decoder.h"

namespace lw::python {

void bind_decoder(nanobind::module_& module) {
  using loopwright::Decoder;
  using Tokens = std::vector<std::int64_t>;
  const nanobind::call_guard<Interruptible> without_gil;
  nanobind::class_<Decoder>(module, "Decoder")
      .def(nanobind::init<const std::filesystem::path&, const loopwright::Options&, std::int64_t>(),
           without_gil)
      .def("step",
           [](Decoder& decoder, const Tokens& tokens) {
             return to_numpy([&] {
               const Interruptible interruptible;
               return decoder.step(tokens);
             }());
           })
      .def(
          "generate",
          [](Decoder& decoder, const Tokens& tokens, std::int64_t most, const Tokens& stop) {
            return decoder.generate(tokens, most, stop);
          },
          without_gil)
      .def("reset", &Decoder::reset, without_gil)
      .def("length", &Decoder::length, without_gil)
      .def("context", &Decoder::context);
}

}  // namespace lw::python
