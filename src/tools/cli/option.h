#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "arguments.h"

namespace lw::cli {

using Text = const std::string&;
using Take = std::function<void(Text)>;

/// Adds an option whose value `take` parses and stores.
inline CLI::Option* option(CLI::App& verb, Text name, Text value_name, Text help, const Take& take) {
  return verb.add_option(name, help)->type_name(value_name)->each([name, take](Text text) {
    try {
      take(text);
    } catch (const UsageError& error) {
      throw UsageError(name + ": " + error.what());
    }
  });
}

/// Stores a path or a command. An empty one is most likely an unset variable of the shell.
Take into(auto& place) {
  return [&place](Text text) {
    if (text.empty()) throw UsageError("the value is empty");
    place = text;
  };
}

/// Adds the verbs of `dataset`, which fill in `arguments`.
void add_dataset_verbs(CLI::App& app, Arguments& arguments);

}  // namespace lw::cli
