// A script and the files that it imports, under the relative names that a repro gives them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/repro/repro.h"

namespace tk::host {

class SourceSet {
 public:
  using Loader = std::function<std::optional<std::string>(const std::string& path)>;

  /// Messages call the script `path`, but a repro gets only its last part.
  SourceSet(Sources& all, const std::string& path, std::string text, Loader loader, TritonVersion language);
  /// Imports find the repro's own files and nothing else.
  SourceSet(Sources& all, const repro::Repro& repro);
  /// Has the files of `other` and its loader, but keeps to itself what it loads. `all` is a copy of other's sources.
  SourceSet(Sources& all, const SourceSet& other)
      : sources(all), triton(other.triton), loader_(other.loader_), files_(other.files_), script_(other.script_) {}

  Sources& sources;
  const TritonVersion triton;

  uint32_t script() const { return script_; }
  /// The script, then whatever has been imported so far.
  const std::vector<SourceFile>& files() const { return files_; }
  /// For the frontend. It must not outlive this.
  frontend::FileLoader loader();
  std::optional<SourceFile> load(const std::string& path);

  /// Whether the script has imported a file, or may yet: the loader has one that a line of it seems to import.
  bool importsFiles() const;

  const std::string& nameOf(uint32_t file) const;
  uint32_t indexOf(const std::string& name);
  repro::Place placeOf(Loc loc) const;
  const std::vector<frontend::KernelInfo>& kernelsOf(uint32_t file);

 private:
  uint32_t findOrAdd(const SourceFile& file);

  Loader loader_;
  std::vector<SourceFile> files_;
  uint32_t script_ = 0;
  std::map<uint32_t, std::vector<frontend::KernelInfo>> kernels_;
};

}  // namespace tk::host
