#include "runtime-native/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

/// Values are taken as text and converted here, which spares the compiler CLI11's conversion templates.
CLI::Option* addOption(CLI::App& app, CommandLine::Option option, std::function<void(const std::string&)> take) {
  const auto takeAll = [take = std::move(take)](const CLI::results_t& values) {
    std::for_each(values.begin(), values.end(), take);
    return true;
  };
  return app.add_option(option.names, takeAll, option.help)
      ->type_name(option.placeholder)
      ->required(option.names[0] != '-');
}

std::string nearestOption(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      names.push_back("--" + name);
    }
  }
  return nearestName(word.substr(0, word.find('=')), names);
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& description, const std::string& footer)
    : app_(std::make_unique<CLI::App>(description, program)) {
  app_->footer(footer);
  app_->allow_extras();
#if CLI11_VERSION_MAJOR > 2 || CLI11_VERSION_MINOR >= 6
  app_->get_formatter()->enable_footer_formatting(false);
#endif
}

CommandLine::~CommandLine() = default;

void CommandLine::group(const std::string& heading) { app_->option_defaults()->group(heading); }

void CommandLine::flag(const char* names, const char* help, bool& value) {
  app_->add_flag_callback(names, [&value] { value = true; }, help);
}

void CommandLine::add(Option option, std::string& value) {
  addOption(*app_, option, [&value](const std::string& text) { value = text; });
}

void CommandLine::add(Option option, std::optional<std::string>& value) {
  addOption(*app_, option, [&value](const std::string& text) { value = text; });
}

void CommandLine::add(Option option, std::vector<std::string>& values) {
  addOption(*app_, option, [&values](const std::string& text) { values.push_back(text); })->take_all();
}

void CommandLine::add(Option option, std::optional<int32_t>& value, int32_t min, int32_t max) {
  addOption(*app_, option, [&value, option, min, max](const std::string& text) {
    int32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < min || number > max) {
      fail(DiagnosticKind::Input, {},
           concat(option.names, " takes a whole number from ", min, max < INT32_MAX ? concat(" to ", max) : "",
                  ", not '", text, "'"));
    }
    value = number;
  });
}

bool CommandLine::parse(std::vector<std::string> arguments) {
  const std::string seeHelp = concat("see `", app_->get_name(), " --help`");
  std::reverse(arguments.begin(), arguments.end());
  try {
    app_->parse(arguments);
  } catch (const CLI::CallForHelp&) {
    std::fputs(app_->help().c_str(), stdout);
    return false;
  } catch (const CLI::ParseError& error) {
    fail(DiagnosticKind::Input, {}, error.what(), seeHelp);
  }
  for (const std::string& extra : app_->remaining()) {
    if (extra != "--") {
      const std::string near = nearestOption(*app_, extra);
      fail(DiagnosticKind::Input, {},
           concat(extra.starts_with('-') ? "unknown option '" : "unexpected argument '", extra, "'"),
           near.empty() ? seeHelp : concat("did you mean '", near, "'?"));
    }
  }
  return true;
}

}  // namespace tk
