// Command-line parsing. It keeps CLI11, which is slow to compile, behind one source file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace tk {

/// Names are as CLI11 takes them: "-o,--output", or "INPUT" for a required positional argument.
class CommandLine {
 public:
  struct Option {
    const char* names;
    const char* placeholder;
    const char* help;
  };

  CommandLine(const std::string& program, const std::string& description, const std::string& footer = {});
  ~CommandLine();

  /// The options that follow are listed under this heading.
  void group(const std::string& heading);
  void flag(const char* names, const char* help, bool& value);
  void add(Option option, std::string& value);
  void add(Option option, std::optional<std::string>& value);
  /// One that may be repeated.
  void add(Option option, std::vector<std::string>& values);
  void add(Option option, std::optional<int32_t>& value, int32_t min, int32_t max);

  /// False when the arguments asked for help, which has been printed. Throws an Input error for bad usage.
  bool parse(std::vector<std::string> arguments);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace tk
