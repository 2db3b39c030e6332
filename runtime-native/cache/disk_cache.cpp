#include "runtime-native/cache/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <memory>
#include <vector>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"
#include "runtime-native/system/files.h"

namespace tk {
namespace {

// Eviction deletes only files with these endings, in case the folder is shared with something else.
constexpr std::string_view kEntrySuffix = ".tkcache";
constexpr std::string_view kTemporarySuffix = ".tkpart";
constexpr time_t kAbandonedAfterSeconds = 600;
/// The size of a folder's own index at about a thousand entries.
constexpr off_t kCrowdedFolderBytes = 64 << 10;
constexpr uint32_t kDefaultMegabytes = 256;

uint32_t checksum(std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  }
  return hash;
}

/// An entry is this line, the key and the value.
std::string header(std::string_view key, std::string_view value) {
  return concat("tilekern-cache-1 ", key.size(), ' ', value.size(), ' ', checksum(value), '\n');
}

struct StoredFile {
  std::string path;
  uint64_t bytes;
  timespec used;
};

std::vector<StoredFile> listFiles(const std::string& folder) {
  std::vector<StoredFile> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    std::string path = concat(folder, '/', entry->d_name);
    struct stat status = {};
    if ((path.ends_with(kEntrySuffix) || path.ends_with(kTemporarySuffix)) && stat(path.c_str(), &status) == 0) {
      files.push_back({std::move(path), static_cast<uint64_t>(status.st_size), status.st_mtim});
    }
  }
  return files;
}

std::string defaultFolder() {
  if (const std::string base = environment("XDG_CACHE_HOME"); !base.empty()) {
    return base + "/tilekern/kernels";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/tilekern/kernels";
}

}  // namespace

DiskCache DiskCache::fromEnvironment() {
  uint32_t megabytes = kDefaultMegabytes;
  if (const std::string text = environment("TILEKERN_CACHE_MB"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
    if (error != std::errc() || end != text.data() + text.size()) {
      fail(DiagnosticKind::Input, {}, concat("TILEKERN_CACHE_MB must be a whole number, not '", text, "'"));
    }
  }
  const std::string folder = environment("TILEKERN_CACHE_DIR");
  return {folder.empty() ? defaultFolder() : folder, uint64_t{megabytes} << 20};
}

std::string DiskCache::entryPath(std::string_view key) const {
  std::string path = folder_ + '/';
  appendHex(path, fnv1a(key), 16);
  return concat(path, kEntrySuffix);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const std::string path = entryPath(key);
  const std::optional<std::string> file = enabled() ? tryReadFile(path) : std::nullopt;
  if (!file) {
    return std::nullopt;
  }
  const std::string_view entry = *file;
  const size_t keyStart = entry.find('\n') + 1;
  if (!entry.substr(keyStart).starts_with(key)) {
    return std::nullopt;
  }
  const std::string_view value = entry.substr(keyStart + key.size());
  if (entry.substr(0, keyStart) != header(key, value)) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // The modification time records the last use.
  return std::string(value);
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  const std::string entry = concat(header(key, value), key, value);
  if (!enabled() || entry.size() > capacityBytes_ || !makeFolders(folder_)) {
    return;
  }
  const std::string temporary = concat(folder_, '/', randomHex(12), kTemporarySuffix);
  FileDescriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file.valid()) {
    return;
  }
  if (!writeAll(file.get(), entry) || !file.close() || std::rename(temporary.c_str(), entryPath(key).c_str()) != 0) {
    unlink(temporary.c_str());
  }
  // A crowded folder is slow to list, so that is done about once for each 128th of the capacity that is stored. Freeing
  // an eighth leaves room for sixteen such intervals.
  struct stat status = {};
  if (stat(folder_.c_str(), &status) != 0 || status.st_size <= kCrowdedFolderBytes) {
    evict(capacityBytes_);
  } else if (fnv1a(temporary) % (capacityBytes_ / 128 + 1) < entry.size()) {
    evict(capacityBytes_ - capacityBytes_ / 8);
  }
}

void DiskCache::evict(uint64_t keptBytes) const {
  std::vector<StoredFile> files = listFiles(folder_);
  std::sort(files.begin(), files.end(), [](const StoredFile& a, const StoredFile& b) {
    return std::pair(a.used.tv_sec, a.used.tv_nsec) > std::pair(b.used.tv_sec, b.used.tv_nsec);
  });
  // Unfinished files count too. A writer that loses its own only fails to rename it.
  uint64_t total = 0;
  for (const StoredFile& file : files) {
    const bool abandoned =
        file.path.ends_with(kTemporarySuffix) && file.used.tv_sec + kAbandonedAfterSeconds < std::time(nullptr);
    total += abandoned ? 0 : file.bytes;
    if (abandoned || total > keptBytes) {
      unlink(file.path.c_str());
    }
  }
}

}  // namespace tk
