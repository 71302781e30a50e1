#include "loopwright/library.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "compiler/codegen/cpu/archive.h"
#include "frontend/onnx/flow.h"
#include "session/engine/compiler.h"
#include "session/export/c_sources.h"
#include "session/export/toolchain.h"
#include "session/model/binding.h"
#include "session/model/compiling.h"
#include "session/model/decoder_file.h"
#include "session/model/precision.h"
#include "support/base/error.h"
#include "support/base/extension.h"

namespace lw::exporter {
namespace {

namespace fs = std::filesystem;

bool is_word_character(unsigned char byte) { return byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_'); }

bool is_prefix(const std::string& word) {
  return !word.empty() && std::isalpha(static_cast<unsigned char>(word.front())) != 0 &&
         std::ranges::all_of(word, is_word_character);
}

std::string prefix_for(const fs::path& library, const std::string& given) {
  std::string prefix = given;
  if (prefix.empty()) {
    prefix = library.stem();
    if (prefix.starts_with("lib")) prefix.erase(0, 3);
    std::ranges::replace_if(prefix, std::not_fn(is_word_character), '_');
  }
  if (!is_prefix(prefix))
    fail("'{}' cannot start the library's symbols: give --prefix a letter, then letters, digits or _",
         prefix);
  if (prefix == "lw" || prefix.starts_with("lw_"))
    fail("the runtime's symbols start with lw: give another --prefix");
  if (prefix.size() == 1 && std::string_view("rwxfRWXF").find(prefix) != std::string_view::npos)
    fail("with the prefix {}, the header would define a name of <unistd.h>: give another --prefix", prefix);
  return prefix;
}

void check_header_is_ours(const fs::path& header) {
  std::string first_line;
  if (std::getline(std::ifstream(header), first_line) && !first_line.starts_with(kHeaderBanner))
    fail("{} exists, and was not written by this command: move it, or name the library differently",
         header.string());
}

std::string usual_compiler(const Target& target) {
  return target.architecture() == find_target().architecture()
             ? "cc"
             : fmt::format("{}-linux-gnu-gcc", target.architecture());
}

/// Leaves `library` in `folder`.
void link(const BuildFolder& folder, const Standalone& standalone, const fs::path& file_name) {
  std::vector objects{folder.path("runtime.o")};
  folder.run_compiler(
      {"-c", "-O2", "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-I.", "library.c", "-o", objects[0]});
  for (const Standalone::Network& network : standalone.networks) {
    const std::string name = fmt::format("network{}.o", objects.size());
    folder.write(name, network.object);
    objects.push_back(folder.path(name));
  }
  if (has_extension(file_name, ".a")) return codegen::write_archive(folder.path("library"), objects);
  std::vector<std::string> arguments{"-shared", "-static-libgcc", "-Wl,--as-needed,-z,defs", "-Xlinker",
                                     "-soname=" + file_name.string()};
  arguments.insert(arguments.end(), objects.begin(), objects.end());
  arguments.insert(arguments.end(), {"-lm", "-lpthread", "-o", folder.path("library")});
  folder.run_compiler(arguments);
}

using Planned = std::pair<Interface, std::vector<model::DeclaredPlan>>;

Planned with_interface(const model::Model& source, const Options& options,
                       std::vector<model::DeclaredPlan> plans, const std::string& prefix) {
  Interface interface{.outputs = plans.front().plan.outputs,
                      .sizes = size_code(source, options, plans, prefix + "_tensor")};
  for (const Shape& shape : model::bind_shapes(source, options, {})) {
    const TensorInfo& input = source.inputs()[interface.inputs.size()];
    interface.inputs.push_back({input.name, input.type, shape});
  }
  return {std::move(interface), std::move(plans)};
}

Planned plan_model(const fs::path& file, const Options& options, const std::string& prefix) {
  const std::unique_ptr<const model::Model> source = model::open_model(file, options);
  model::check_shape_options(options, std::array{source.get()});
  if (const importer::Flow* flow = source->flow())
    fail("a library is one graph, but this model is cut into several at {}{}", flow->cause,
         flow->cause.starts_with("If ") ? "; if an input decides that, fix it with --value" : "");
  return with_interface(*source, options, model::declared_plans(*source, options), prefix);
}

Planned plan_decoder(const fs::path& path, const Options& options, int64_t context,
                     const std::string& prefix) {
  const model::DecoderFile decoder = model::open_decoder(path, options, context);
  Planned planned = with_interface(*decoder.model, decoder.options, decoder.plans(), prefix);
  planned.first.context = decoder.context;
  return planned;
}

loopwright::LibraryResult export_model(const fs::path& model, const fs::path& library, const Options& options,
                                       const loopwright::LibraryOptions& how) {
  if (!has_extension(library, ".so") && !has_extension(library, ".a"))
    fail("a library's name ends in .so or .a, unlike {}", library.string());
  const std::string prefix = prefix_for(library, how.prefix);
  const fs::path header = fs::path(library).replace_extension(".h");
  check_header_is_ours(header);
  require_cpu(options.target, "a standalone library");
  const Target target = engine::with_caps(find_any_target(options.target, options.threads), options);
  const std::string compiler = how.c_compiler.empty() ? usual_compiler(target) : how.c_compiler;
  const BuildFolder folder(compiler);
  if (!folder.run_compiler({"-dumpmachine"}).starts_with(target.architecture()))
    fail("{} does not compile for {}: name another with --cc", compiler, target.architecture());
  if (how.context != 0 && !how.is_decoder) fail("only a decoder has a context: give --decoder too");
  if (options.max_scratch_bytes || options.max_code_bytes) {
    // It refuses a kernel that is over a cap.
    const loopwright::Session session(model, options);
  }

  auto [interface, plans] =
      how.is_decoder ? plan_decoder(model, options, how.context, prefix) : plan_model(model, options, prefix);
  const Standalone network =
      make_standalone(std::move(plans), {options.db, records::RecordStore::Access::Consult},
                      model::tried(target), internal_prefix(prefix));

  for (const auto& [name, text] : c_sources(network, interface, target, prefix)) folder.write(name, text);
  folder.write("weights.bin", network.weights);
  link(folder, network, library.filename());
  folder.deliver("library", library);
  folder.deliver("library.h", header);
  return {header, prefix, std::ssize(network.weights), static_cast<std::int64_t>(workspace_bytes(network))};
}

}  // namespace
}  // namespace lw::exporter

loopwright::LibraryResult loopwright::write_library(const std::filesystem::path& model,
                                                    const std::filesystem::path& library,
                                                    const Options& options, const LibraryOptions& how) {
  return lw::model::compiling(options.target,
                              [&] { return lw::exporter::export_model(model, library, options, how); });
}
