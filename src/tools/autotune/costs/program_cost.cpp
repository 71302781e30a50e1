#include <sys/wait.h>

#include <atomic>
#include <memory>
#include <utility>

#include "support/base/spawn.h"
#include "tools/autotune/costs/cost_file.h"
#include "tools/autotune/costs/deadline.h"
#include "tools/autotune/costs/definitions.h"
#include "tools/autotune/costs/shell.h"

namespace loopwright::autotune {
namespace {

Outcome with_output(Outcome failure, const std::string& output) {
  const std::size_t length = output.find_last_not_of(" \t\r\n") + 1;
  if (length > 0) failure.message += "\n" + output.substr(0, length);
  return failure;
}

/// What to report of a command that did not succeed. `stage` is Compile or Run.
Outcome failure_of(const ShellResult& result, Failure stage, Seconds timeout) {
  const std::string_view command = stage == Failure::Compile ? "the compile command" : "the run command";
  if (!result.status) {
    return with_output(
        {Failure::Timeout, fmt::format("{} was killed after {:g} s", command, timeout.count())},
        result.output);
  }
  return with_output({stage, fmt::format("{} failed: {}", command, lw::describe_ending(*result.status))},
                     result.output);
}

/// Whether the shell found no such program, or could not execute it.
bool could_not_start(const ShellResult& result) {
  const int status = result.status.value_or(0);
  return WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127);
}

Outcome compile_and_run(const Program& program, const std::vector<std::string>& variables,
                        bool has_succeeded) {
  const auto failed = [&](const ShellResult& result, Failure stage) {
    Outcome failure = failure_of(result, stage, program.timeout);
    if (!has_succeeded && could_not_start(result)) lw::fail("{}", failure.message);
    return failure;
  };
  if (!program.compile_command.empty()) {
    const ShellResult compiled =
        run_shell(program.compile_command, variables, program.timeout, program.check_interrupt);
    if (compiled.status != 0) return failed(compiled, Failure::Compile);
  }
  const ShellResult run = run_shell(program.run_command, variables, program.timeout, program.check_interrupt);
  if (run.status != 0) return failed(run, Failure::Run);

  if (program.cost_file.empty()) return static_cast<double>(run.wall_time.count());
  const Outcome outcome = read_cost_file(program.cost_file);
  return outcome.valid() ? outcome : with_output(outcome, run.output);
}

Outcome evaluate(const Program& program, const Configuration& configuration, bool has_succeeded) {
  const std::vector<std::string> variables = environment_variables(configuration);
  if (program.cost_file.empty()) return compile_and_run(program, variables, has_succeeded);
  remove_cost_file(program.cost_file);
  try {
    Outcome outcome = compile_and_run(program, variables, has_succeeded);
    discard_faulty_cost_file(program.cost_file);
    return outcome;
  } catch (...) {
    discard_faulty_cost_file(program.cost_file);
    throw;
  }
}

}  // namespace

CostFunction program_cost(Program program) {
  if (program.run_command.empty()) lw::fail("a program needs a run command");
  if ((program.compile_command + program.run_command).find('\0') != std::string::npos) {
    lw::fail("a command cannot have a NUL character");
  }
  check_timeout(program.timeout);
  if (!program.cost_file.empty()) check_cost_file(program.cost_file);
  return [program = std::move(program),
          has_succeeded = std::make_shared<std::atomic<bool>>()](const Configuration& configuration) {
    Outcome outcome = evaluate(program, configuration, *has_succeeded);
    if (outcome.valid()) *has_succeeded = true;
    // A signal that was sent to every process is no fault of the configuration.
    if (!outcome.valid() && program.check_interrupt) program.check_interrupt();
    return outcome;
  };
}

}  // namespace loopwright::autotune
