// Loopwright's side of gpu.py, on a machine whose Python cannot load our module: a JSON request on each line
// of standard input, and an answer to each on standard output.

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "loopwright/tune.h"

namespace {

using Json = nlohmann::json;

class Peer {
 public:
  explicit Peer(std::string target) : target_(std::move(target)) {}

  Json answer(const Json& request) {
    const std::string job = request.at("job");
    if (job == "tune") return tune(request);
    if (job == "open") return open(request);
    const loopwright::Session& session = sessions_.at(request.at("session"));
    return job == "run" ? run(session, request) : time(session, request);
  }

 private:
  [[nodiscard]] loopwright::Options options_for(const Json& request) const {
    return {.db = request.at("db").get<std::string>(), .target = target_};
  }

  [[nodiscard]] Json tune(const Json& request) const {
    const auto files = request.at("models").get<std::vector<std::string>>();
    const loopwright::TuneResult result = loopwright::tune(
        {files.begin(), files.end()}, options_for(request),
        {.seconds = request.at("seconds").get<double>(), .objective = loopwright::Objective::Speedup});
    return {{"trials", result.trials}, {"failed", result.failed_trials}, {"warnings", result.warnings}};
  }

  /// Answers with the shapes of the inputs.
  Json open(const Json& request) {
    loopwright::Session opened(std::filesystem::path(request.at("model").get<std::string>()),
                               options_for(request));
    Json shapes;
    for (const loopwright::TensorInfo& input : opened.inputs()) shapes[input.name] = shape_of(input);
    sessions_.insert_or_assign(request.at("session"), std::move(opened));
    return shapes;
  }

  static loopwright::Shape shape_of(const loopwright::TensorInfo& tensor) {
    loopwright::Shape shape;
    for (const auto& dimension : tensor.shape) shape.push_back(std::get<std::int64_t>(dimension));
    return shape;
  }

  /// The folder has each input's bytes in a file of its name, and gets the output's.
  static Json run(const loopwright::Session& session, const Json& request) {
    const std::filesystem::path folder = request.at("folder").get<std::string>();
    loopwright::NamedArrays inputs;
    for (const loopwright::TensorInfo& input : session.inputs()) {
      const loopwright::Array& array =
          inputs.try_emplace(input.name, input.type, shape_of(input)).first->second;
      std::ifstream(folder / input.name, std::ios::binary)
          .read(array.data<char>(), static_cast<std::streamsize>(array.bytes()));
    }
    const loopwright::Array output = session.run(inputs).front();
    std::ofstream(folder / "output", std::ios::binary)
        .write(output.data<char>(), static_cast<std::streamsize>(output.bytes()));
    return Json::object();
  }

  static Json time(const loopwright::Session& session, const Json& request) {
    return {{"latency_ms", session.bench(request.at("seconds")).latency_ms}};
  }

  std::string target_;
  std::map<std::string, loopwright::Session> sessions_;
};

}  // namespace

int main(int argc, char** argv) try {
  Peer peer(argc > 1 ? argv[1] : "cuda");
  for (std::string line; std::getline(std::cin, line);)
    std::cout << peer.answer(Json::parse(line)) << '\n' << std::flush;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
