#include "session/model/decoder_file.h"
#include <fstream>
#include <nlohmann/json.hpp>
#include "compiler/target/gpu_target.h"
#include "frontend/onnx/decoder.h"
#include "support/base/error.h"
#include "support/base/extension.h"

namespace lw::model {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kContextIfUnstated = 2048;
constexpr int64_t kLongestContext = 1 << 24;
constexpr int64_t kMostAtOnce = 256;
constexpr int64_t kTypicalLength = 128;
/// Attention matters most where the past is long, and must then be shared between threads.
constexpr int64_t kTypicalPastOfToken = 1024;

/// What the files beside a model say of it: ONNX Runtime's genai_config.json, or else Hugging Face's
/// config.json.
struct Configuration {
  std::optional<int64_t> context;
  std::optional<int64_t> head;
  std::optional<std::string> file;
};

Configuration read_configuration(const fs::path& folder) {
  for (const fs::path& file :
       {folder / "genai_config.json", folder / "config.json", folder / "../config.json"}) {
    std::ifstream stream(file);
    // Hugging Face's repositories keep their ONNX files in a folder of that name.
    if (!stream || (file.parent_path() != folder && folder.filename() != "onnx")) continue;
    try {
      const nlohmann::json all = nlohmann::json::parse(stream);
      const auto first = [&]<typename T>(std::optional<T>& found, std::initializer_list<const char*> places) {
        for (const char* place : places) {
          if (const nlohmann::json::json_pointer at(place); !found && all.contains(at) && !all[at].is_null())
            found = all[at].get<T>();
        }
      };
      Configuration stated;
      first(stated.context, {"/model/context_length", "/max_position_embeddings", "/n_positions"});
      first(stated.head, {"/model/decoder/head_size", "/head_dim"});
      first(stated.file, {"/model/decoder/filename"});
      return stated;
    } catch (const nlohmann::json::exception& error) {
      fail("cannot read {}: {}", file.string(), error.what());
    }
  }
  return {};
}

fs::path model_in(const fs::path& folder, const Configuration& stated) {
  if (stated.file) return folder / fs::path(*stated.file).filename();
  for (const char* usual : {"model.onnx", "decoder_model_merged.onnx"}) {
    if (fs::exists(folder / usual)) return folder / usual;
  }
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (has_extension(entry.path(), ".onnx")) files.push_back(entry.path());
  }
  if (files.empty()) fail("{} has no ONNX file: export the model first", folder.string());
  if (files.size() > 1)
    fail("{} has {} ONNX files, and no model.onnx: name the decoder's file", folder.string(), files.size());
  return files.front();
}

}  // namespace

DecoderFile open_decoder(const fs::path& path, const Options& options, int64_t context) {
  require_cpu(options.target, "a decoder");
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  const fs::path folder = (fs::absolute(path) / (is_folder ? "" : "..")).lexically_normal().parent_path();
  const Configuration stated = read_configuration(folder);
  if (context == 0) context = stated.context.value_or(kContextIfUnstated);
  const int64_t longest = std::min(stated.context.value_or(kLongestContext), kLongestContext);
  if (context < 4 || context > longest)
    fail("the context must be from 4 to {} tokens, not {}", longest, context);

  const std::unique_ptr<const Model> whole = open_model(is_folder ? model_in(path, stated) : path, options);
  if (whole->onnx() == nullptr) fail("a decoder must be an ONNX model");
  const int64_t most_at_once = std::min(context, kMostAtOnce);
  // A plan has room for the longest past and the longest prompt together.
  DecoderFile decoder{whole->with_onnx(whole->onnx()->as_decoder({context + most_at_once, stated.head})),
                      context, most_at_once, options};
  const int64_t typical = std::min(kTypicalLength, context / 2);
  decoder.options.dims.clear();
  decoder.options.ranges = {{std::string(importer::kNewTokens), {1, most_at_once, typical}},
                            {std::string(importer::kPastTokens), {0, context - 1, typical}}};
  return decoder;
}

std::vector<DeclaredPlan> DecoderFile::plans() const {
  const std::string tokens(importer::kNewTokens);
  Options one = options;
  one.ranges.erase(tokens);
  one.dims.emplace(tokens, 1);
  one.ranges.at(std::string(importer::kPastTokens)).typical = std::min(kTypicalPastOfToken, context / 2);
  Options several = options;
  several.ranges.at(tokens).least = 2;
  std::vector<DeclaredPlan> all = declared_plans(*model, one);
  try {
    std::ranges::move(declared_plans(*model, several), std::back_inserter(all));
  } catch (const Error&) {
    // Some models build a mask that suits several tokens only if none came before.
    const std::string past(importer::kPastTokens);
    several.ranges.erase(past);
    several.dims.emplace(past, 0);
    std::ranges::move(declared_plans(*model, several), std::back_inserter(all));
  }
  return all;
}

}  // namespace lw::model
