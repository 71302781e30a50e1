// An NVRTC for the mock driver: its output is the architecture's name followed by the source.

#include <cstring>
#include <map>
#include <string>

namespace {

constexpr int kCompilationError = 6;

struct Program {
  [[nodiscard]] bool is_cubin() const { return output.starts_with("sm_"); }

  std::string source;
  std::map<std::string, std::string> names;
  std::string log;
  std::string output;
};

int give_size(const std::string& text, std::size_t* bytes) {
  *bytes = text.size() + 1;
  return 0;
}

int give(const std::string& text, char* out) {
  std::memcpy(out, text.c_str(), text.size() + 1);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* nvrtcGetErrorString(int /*status*/) { return "NVRTC_ERROR_COMPILATION"; }
int nvrtcVersion(int* major, int* minor) {
  *major = RELEASE;
  *minor = 0;
  return 0;
}
int nvrtcGetNumSupportedArchs(int* count) {
  *count = 2;
  return 0;
}
int nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = RELEASE == 13 ? 75 : 70;
  architectures[1] = RELEASE == 13 ? 90 : 80;
  return 0;
}
int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int /*header_count*/,
                       const char* const* /*headers*/, const char* const* /*header_names*/) {
  *program = new Program{source};
  return 0;
}
int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}
int nvrtcAddNameExpression(Program* program, const char* expression) {
  program->names[expression] = std::string("_Z") + expression;
  return 0;
}
int nvrtcCompileProgram(Program* program, int option_count, const char* const* options) {
  for (int i = 0; i < option_count; ++i) {
    const std::string option = options[i];
    if (option.starts_with("--gpu-architecture=")) program->output = option.substr(option.find('=') + 1);
  }
  program->output += "\n" + program->source;
  if (!program->names.contains("scale") && !program->names.contains("run0"))
    program->log = "__nv_name_map(2): error: identifier is undefined";
  if (program->source.find("#define FAULT 4") != std::string::npos)
    program->log = "kernel(1): error: mock " + std::to_string(RELEASE);
  return program->log.empty() ? 0 : kCompilationError;
}
int nvrtcGetLoweredName(Program* program, const char* expression, const char** name) {
  *name = program->names.at(expression).c_str();
  return 0;
}
int nvrtcGetProgramLogSize(Program* program, std::size_t* bytes) { return give_size(program->log, bytes); }
int nvrtcGetProgramLog(Program* program, char* log) { return give(program->log, log); }
int nvrtcGetCUBINSize(Program* program, std::size_t* bytes) {
  *bytes = program->is_cubin() ? program->output.size() + 1 : 0;
  return 0;
}
int nvrtcGetCUBIN(Program* program, char* cubin) { return give(program->output, cubin); }
int nvrtcGetPTXSize(Program* program, std::size_t* bytes) { return give_size(program->output, bytes); }
int nvrtcGetPTX(Program* program, char* ptx) { return give(program->output, ptx); }

}  // extern "C"
#pragma GCC visibility pop
