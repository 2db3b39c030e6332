// A cache on disk that any number of processes share without locks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tk {

/// An entry is written to a unique temporary file and renamed into place, so a reader sees all of it or none, and a
/// writer that dies blocks nobody. It holds its whole key and a checksum, so neither a clash of file names nor a
/// damaged file gives a wrong value. Any failure of the disk is just a miss.
class DiskCache {
 public:
  /// With an empty folder or no capacity, nothing is kept.
  DiskCache(std::string folder, uint64_t capacityBytes) : folder_(std::move(folder)), capacityBytes_(capacityBytes) {}
  /// As TILEKERN_CACHE_DIR and TILEKERN_CACHE_MB say, else 256 MiB in the user's cache folder.
  static DiskCache fromEnvironment();

  std::optional<std::string> find(std::string_view key) const;
  /// Then drops the least recently used entries until the rest fit.
  void store(std::string_view key, std::string_view value) const;

 private:
  bool enabled() const { return !folder_.empty() && capacityBytes_ > 0; }
  std::string entryPath(std::string_view key) const;
  void evict(uint64_t keptBytes) const;

  std::string folder_;
  uint64_t capacityBytes_;
};

}  // namespace tk
