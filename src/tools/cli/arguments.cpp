#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <limits>

#include "arguments.h"
#include "loopwright/autotune/problem.h"
#include "option.h"
#include "values.h"
#include "verbs.h"

namespace lw::cli {
namespace {

/// Catches `M=3,N=4`, which would otherwise read as a value for the name `M=3,N`.
void refuse_list(Text text, Text option_name) {
  if (text.find('=', text.find(',', text.find('='))) == std::string::npos) return;
  throw UsageError("repeat " + option_name + " for each name, rather than listing them as in '" + text + "'");
}

loopwright::Objective parse_objective(Text text) {
  if (text == "latency") return loopwright::Objective::Latency;
  if (text == "speedup") return loopwright::Objective::Speedup;
  throw UsageError("expected latency or speedup, not '" + text + "'");
}

/// Throws if a word stands where one of the verbs of `app` should.
void refuse_unknown_verb(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty()) {
    refuse_unknown_verb(*chosen.front());
  } else if (!app.get_subcommands({}).empty()) {
    const std::vector<std::string> rest = app.remaining();
    if (!rest.empty() && !rest.front().starts_with('-'))
      throw UsageError("unknown verb '" + rest.front() + "'");
  }
}

void add_autotune_costs(CLI::App& verb, AutotuneArguments& options) {
  verb.add_flag_callback(
      "--count", [&options] { options.count = true; }, "Only count the valid configurations");
  CLI::Option* replay = option(verb, "--replay", "RESULTS",
                               "Look the costs up in a T4 file, plain or gzipped", into(options.replay));
  CLI::Option* run =
      option(verb, "--run", "COMMAND", "Time this shell command, with the parameters in its environment",
             into(options.run))
          ->excludes(replay);
  option(verb, "--compile", "COMMAND", "A shell command to run before each --run, untimed",
         into(options.compile))
      ->needs(run);
  option(verb, "--cost-file", "FILE", "Where --run writes its cost, in place of its time",
         into(options.cost_file))
      ->needs(run);
  option(verb, "--timeout", "DURATION", "For each evaluation (default: 1m for a kernel, 10m for a command)",
         [&options](Text text) { options.timeout = parse_duration(text); });
}

void add_autotune_search(CLI::App& verb, AutotuneArguments& options) {
  option(verb, "--evaluations", "N", "Stop after this many (default: the problem's Budget, or else all)",
         [&options](Text text) { options.evaluations = parse_integer(text, 1); });
  option(verb, "--time", "DURATION", "Stop after this long, such as 30s or 5m",
         [&options](Text text) { options.seconds = parse_duration(text); });
  option(verb, "--technique", "NAME", "In place of the problem's Search; a wrong name lists them",
         [&options](Text name) {
           try {
             options.technique = loopwright::autotune::standard_technique_name(name);
           } catch (const loopwright::Error& error) {
             throw UsageError(error.what());
           }
         });
  option(verb, "--seed", "S", "The search's random seed (default: 0)",
         [&options](Text text) { options.seed = static_cast<std::uint64_t>(parse_integer(text, 0)); });
  option(verb, "-o,--output", "FILE", "Write the results as T4 (default: the problem's OutputFile)",
         into(options.output));
  option(verb, "--log", "FILE", "Add each evaluation to this file, and resume from it", into(options.log));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "loopwright " LOOPWRIGHT_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "MODEL is an .onnx, a .lw or a .rise file. Exit status: 0 done, 1 the job failed, 2 bad usage.");
    add_tune();
    add_run();
    add_bench();
    add_inputs(model_verb("verify", "Compare a model's results with its unoptimised graph's", verify));
    add_show();
    add_compile();
    add_report();
    add_rewrite();
    add_db();
    add_autotune();
    add_dataset_verbs(app_, arguments_);
  }

  std::optional<Arguments> parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      refuse_unknown_verb(app_);
      throw UsageError(error.what());
    }
    if (arguments_.verb == nullptr) throw UsageError("a verb is required");
    if (const size_t required = arguments_.tuning.required_ms.size();
        required != 0 && required != arguments_.files.size()) {
      throw UsageError("--required: give it once for each model, in their order");
    }
    if (arguments_.after_step || arguments_.after_pass) imply_loops();
    return arguments_;
  }

 private:
  using Job = decltype(Arguments::verb);

  void add_json(CLI::App& verb) {
    verb.add_flag_callback("--json", [this] { arguments_.json = true; }, "Print one JSON object");
  }

  void add_common_options(CLI::App& verb) {
    add_json(verb);
    option(verb, "--db", "FILE", "The tuning database (default: in the user's cache folder)",
           [this](Text file) { arguments_.options.db = file; });
  }

  CLI::App& verb(CLI::App& parent, Text name, Text help, Job job) {
    CLI::App& verb = *parent.add_subcommand(name, help)->callback([this, job] { arguments_.verb = job; });
    add_common_options(verb);
    return verb;
  }

  CLI::Option* files(CLI::App& verb, Text name, Text help) {
    return option(verb, name, "", help, [this](Text file) { arguments_.files.emplace_back(file); })
        ->required();
  }

  static void allow_several(CLI::Option* positional) { positional->expected(1, -1)->allow_extra_args(); }

  CLI::App& model_verb(Text name, Text help, Job job) {
    CLI::App& added = verb(app_, name, help, job);
    files(added, "MODEL", "An .onnx, a .lw or a .rise file");
    loopwright::Options& options = arguments_.options;
    option(added, "--threads", "N", "Threads to run on (default: one for each physical core)",
           [&options](Text text) {
             options.threads = static_cast<int>(parse_integer(text, 1, std::numeric_limits<int>::max()));
           });
    option(added, "--target", "T",
           "host (default), one of its instruction sets, cuda[:N] or opencl[:PLATFORM:N]",
           [&options](Text text) { options.target = text; });
    option(added, "--shape", "NAME=1x3x8x8", "An input's shape; repeatable", [&options](Text text) {
      refuse_list(text, "--shape");
      const auto [input, shape] = parse_assignment(text);
      options.shapes[input] = parse_shape(shape);
    })->take_all();
    add_dims(added);
    option(added, "--value", "NAME=1,2", "Numbers that take the place of an input; repeatable",
           [&options](Text text) {
             refuse_list(text, "--value");
             const auto [input, numbers] = parse_assignment(text);
             options.values.insert_or_assign(input, parse_numbers(numbers));
           })
        ->take_all();
    option(added, "--schedule-file", "FILE", "A schedule or a template for a .lw file, in place of its own",
           [&options](Text file) { options.schedule_file = file; });
    option(added, "--max-scratch", "SIZE", "A cap on each kernel's scratch memory, such as 64k or 1MB",
           [&options](Text text) { options.max_scratch_bytes = parse_size(text); });
    option(added, "--max-code", "SIZE", "A cap on each kernel's machine code",
           [&options](Text text) { options.max_code_bytes = parse_size(text); });
    option(added, "--precision", "P", "f32 (default), or bf16 to let products round their operands",
           [&options](Text text) { options.precision = text; });
    option(added, "--tolerance", "E",
           "The relative error that outputs may have, such as 1e-2; see tune --samples",
           [&options](Text text) { options.tolerance = parse_tolerance(text); });
    added.add_flag_callback(
        "--no-variants", [&options] { options.variants = false; },
        "Use no algorithm that rounds differently, such as Winograd's");
    return added;
  }

  void add_dims(CLI::App& verb) {
    option(
        verb, "--dim", "NAME=N", "A named dimension's size, or its range as in 32..2048; repeatable",
        [this](Text text) {
          refuse_list(text, "--dim");
          const auto [dimension, size] = parse_assignment(text);
          if (size.find_first_of("-:,", 1) != std::string_view::npos)
            throw UsageError("expected a size, or a range such as 32..2048, not '" + std::string(size) + "'");
          if (size.find("..") == std::string_view::npos) {
            arguments_.options.dims[dimension] = parse_integer(size, 0);
          } else {
            arguments_.options.ranges[dimension] = parse_range(size);
          }
        })
        ->take_all();
  }

  void add_rewrite() {
    CLI::App& verb =
        *app_.add_subcommand("rewrite", "Follow a RISE program's guides to its goal")->callback([this] {
          arguments_.verb = rewrite;
        });
    RewriteArguments& options = arguments_.rewriting;
    files(verb, "FILE", "A .rise file");
    add_json(verb);
    add_dims(verb);
    verb.add_flag_callback(
        "--no-guides", [&options] { options.guides = false; }, "Saturate for the goal at once");
    verb.add_flag_callback("--term", [&options] { options.prints_term = true; }, "Also print the last term");
    option(verb, "--time", "DURATION", "For each step (default: 10s)",
           [&options](Text text) { options.limits.seconds = parse_duration(text); });
    option(verb, "--max-nodes", "N", "In each step's e-graph (default: 1000000)",
           [&options](Text text) { options.limits.nodes = parse_integer(text, 1); });
    option(verb, "--max-memory", "SIZE", "For each step's e-graph (default: 1G)",
           [&options](Text text) { options.limits.bytes = parse_size(text); });
  }

  void add_inputs(CLI::App& verb) {
    option(verb, "--input", "[NAME=]FILE",
           "An input from a .npy or .npz file, or without NAME all those in a .npz file; repeatable",
           [this](Text text) {
             std::error_code ignored;
             const bool may_be_archive =
                 CLI::ignore_case(text).ends_with(".npz") || std::filesystem::exists(text, ignored);
             if (!may_be_archive) parse_assignment(text);
             arguments_.inputs.push_back(text);
           })
        ->take_all();
  }

  void add_tune() {
    CLI::App& verb = model_verb("tune", "Search for faster schedules, resuming from the database", tune);
    allow_several(verb.get_option("MODEL"));
    loopwright::TuneOptions& tuning = arguments_.tuning;
    option(verb, "--time", "DURATION",
           "Stop after this long, such as 30s or 5m (default: 1m, unless --trials)",
           [&tuning](Text text) { tuning.seconds = parse_duration(text); });
    option(verb, "--trials", "N", "Stop after this many trials",
           [&tuning](Text text) { tuning.trials = parse_integer(text, 1); });
    option(verb, "--seed", "S", "The search's random seed (default: 0)",
           [&tuning](Text text) { tuning.seed = static_cast<std::uint64_t>(parse_integer(text, 0)); });
    option(verb, "--objective", "NAME",
           "What to improve: latency, the models' sum (default), or speedup, their geometric mean",
           [&tuning](Text text) { tuning.objective = parse_objective(text); });
    option(verb, "--required", "DURATION",
           "The latency at which a model is fast enough, such as 5ms; once for each model",
           [&tuning](Text text) { tuning.required_ms.push_back(1e3 * parse_duration(text)); })
        ->take_all();
    option(verb, "--patience", "N", "Leave a task after this many trials without a gain",
           [&tuning](Text text) { tuning.patience = parse_integer(text, 1); });
    option(verb, "--cost-model", "FILE",
           "From `dataset train`, or none to learn from nothing (default: the shipped one)",
           into(tuning.cost_model));
    option(verb, "--samples", "DIR", "For --tolerance: real inputs, a .npz or .npy file for each sample",
           into(arguments_.samples));
  }

  void add_run() {
    CLI::App& verb = model_verb("run", "Run a model, and write its outputs as .npy files", run);
    add_inputs(verb);
    option(verb, "--output-dir", "DIR", "Where the outputs go (default: the current folder)",
           [this](Text folder) { arguments_.output_dir = folder; });
  }

  void add_bench() {
    CLI::App& verb = model_verb("bench", "Time a model and each of its kernels", bench);
    add_inputs(verb);
    option(verb, "--time", "DURATION", "The longest to measure for (default: 2s)",
           [this](Text text) { arguments_.bench_seconds = parse_duration(text); });
  }

  void add_show() {
    CLI::App& verb = model_verb("show", "List a model's tasks, or print how they are compiled", show);
    for (const ListingName& listing : kListings) {
      verb.add_flag_callback(
          std::string("--") + listing.name, [this, listing] { arguments_.listings.push_back(listing); },
          listing.help);
    }
    option(verb, "--task", "NAME", "Only the task of this name, or else those whose names contain it",
           [this](Text name) { arguments_.task = name; });
    CLI::Option* after_step =
        option(verb, "--after-step", "N", "Print the loops after the first N steps of the schedule",
               [this](Text text) { arguments_.after_step = parse_integer(text, 0); });
    option(verb, "--after-pass", "NAME",
           "Print the loops after this pass of lowering; a wrong name lists them",
           [this](Text name) { arguments_.after_pass = name; })
        ->excludes(after_step);
  }

  void add_compile() {
    CLI::App& verb = model_verb("compile", "Write a standalone library and its C header", compile);
    verb.get_option("--target")->description("host (default), sse2, avx2, avx512 or neon");
    option(verb, "-o,--output", "FILE", "The library to write: libNAME.so or libNAME.a",
           into(arguments_.library_file))
        ->required();
    option(verb, "--prefix", "NAME", "What its symbols start with (default: the library's NAME)",
           into(arguments_.library.prefix));
    option(verb, "--cc", "PROGRAM", "The C compiler (default: cc, or GNU's for another architecture)",
           into(arguments_.library.c_compiler));
    verb.add_flag("--decoder", arguments_.library.is_decoder,
                  "MODEL is a language model or its folder; the library keeps its cache");
    option(verb, "--context", "N",
           "The most tokens that a decoder holds (default: what its configuration states)",
           [this](Text text) { arguments_.library.context = parse_integer(text, 1); });
  }

  void add_report() {
    CLI::App& verb =
        model_verb("report", "Write an HTML page about a model's speed and its tuning", write_report);
    option(verb, "-o,--output", "FILE", "The page to write (default: report.html)",
           into(arguments_.report_file));
  }

  void imply_loops() {
    constexpr loopwright::Listing kLoops = loopwright::Listing::Loops;
    std::vector<ListingName>& listings = arguments_.listings;
    if (std::ranges::count(listings, kLoops, &ListingName::listing) > 0) return;
    listings.push_back(*std::ranges::find(kListings, kLoops, &ListingName::listing));
  }

  void add_db() {
    CLI::App& db = *app_.add_subcommand("db", "List, export, import or merge tuning records");
    db.require_subcommand(1)->footer("");
    add_common_options(db);
    verb(db, "list", "Count the records of each task", db_list);
    files(verb(db, "export", "Write every record to a text file", db_export), "FILE", "The file to write");
    allow_several(files(verb(db, "import", "Add exported records", db_import), "FILE", "An exported file"));
    allow_several(files(verb(db, "merge", "Add other databases' records", db_merge), "OTHER", "A database"));
  }

  void add_autotune() {
    CLI::App& verb = *app_.add_subcommand("autotune", "Tune any kernel or program over a T1 problem's space");
    verb.callback([this] { arguments_.verb = autotune; });
    verb.footer("Without --count, --replay or --run, the problem's own OpenCL or CUDA kernel is timed.");
    files(verb, "PROBLEM", "A JSON file in the T1 format");
    add_json(verb);
    add_autotune_costs(verb, arguments_.autotuning);
    add_autotune_search(verb, arguments_.autotuning);
  }

  CLI::App app_{"Loopwright compiles, tunes and runs tensor programs.", "loopwright"};
  Arguments arguments_;
};

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  return CommandLine().parse(argc, argv);
}

}  // namespace lw::cli
