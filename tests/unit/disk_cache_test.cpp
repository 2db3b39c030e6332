#include "runtime-native/cache/disk_cache.h"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <vector>

#include "compiler/support/text.h"
#include "runtime-native/system/files.h"

namespace tk {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kCapacity = 256 << 10;

struct Scratch {
  ~Scratch() { fs::remove_all(folder); }

  uint64_t bytes() const {
    uint64_t total = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      total += file.file_size();
    }
    return total;
  }

  std::string folder = fs::temp_directory_path() / ("tilekern-" + randomHex(8));
  DiskCache cache = {folder, kCapacity};
};

std::string valueOf(int key) { return std::string(10'000 + key, static_cast<char>('a' + key % 26)); }

bool isRightOrMissing(const DiskCache& cache, int key) {
  return cache.find(concat(key)).value_or(valueOf(key)) == valueOf(key);
}

pid_t inChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    _exit(work() ? 0 : 1);
  }
  return child;
}

int statusOf(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// The writer's files can hold only part of an entry, and `onExcess` handles the signal for writing more.
int storeWithoutRoom(const DiskCache& cache, int key, void (*onExcess)(int)) {
  return statusOf(inChild([&] {
    const rlimit room = {9000, 9000};
    setrlimit(RLIMIT_FSIZE, &room);
    std::signal(SIGXFSZ, onExcess);
    cache.store(concat(key), valueOf(key));
    return isRightOrMissing(cache, key);
  }));
}

TEST_CASE_FIXTURE(Scratch, "sixteen writers that evict each other's entries never read a wrong value") {
  std::vector<pid_t> writers;
  for (int writer = 0; writer < 16; ++writer) {
    writers.push_back(inChild([&] {
      bool right = true;
      for (int round = 0; round < 100; ++round) {
        const int key = (round * 7 + writer) % 60;
        cache.store(concat(key), valueOf(key));
        right = right && isRightOrMissing(cache, key) && isRightOrMissing(cache, (key + 1) % 60);
      }
      return right;
    }));
  }
  for (const pid_t writer : writers) {
    CHECK(statusOf(writer) == 0);
  }
  CHECK(bytes() > 0);
  CHECK(bytes() <= kCapacity);
}

TEST_CASE_FIXTURE(Scratch, "writers killed in mid-write spoil nothing, and their remains count towards the size") {
  cache.store("0", valueOf(0));
  for (int round = 0; round < 40; ++round) {
    CHECK(WIFSIGNALED(storeWithoutRoom(cache, round % 2, [](int) { raise(SIGKILL); })));
  }
  CHECK(cache.find("0") == valueOf(0));
  CHECK(!cache.find("1"));
  cache.store("1", valueOf(1));
  CHECK(cache.find("1") == valueOf(1));
  CHECK(bytes() <= kCapacity);
}

TEST_CASE_FIXTURE(Scratch, "a full disk keeps the old entry and gains no file") {
  cache.store("0", valueOf(0));
  const uint64_t before = bytes();
  CHECK(storeWithoutRoom(cache, 0, SIG_IGN) == 0);
  CHECK(storeWithoutRoom(cache, 1, SIG_IGN) == 0);
  CHECK(cache.find("0") == valueOf(0));
  CHECK(bytes() == before);
}

TEST_CASE_FIXTURE(Scratch, "a read-only folder still gives its entries") {
  cache.store("0", valueOf(0));
  fs::permissions(folder, fs::perms(0555));
  CHECK(statusOf(inChild([&] {
          constexpr uid_t kNobody = 65534;
          const bool unprivileged = geteuid() != 0 || seteuid(kNobody) == 0;
          cache.store("1", valueOf(1));
          return !unprivileged || (cache.find("0") == valueOf(0) && !cache.find("1"));
        })) == 0);
  fs::permissions(folder, fs::perms(0755));
}

TEST_CASE_FIXTURE(Scratch, "a crowded folder stays within its size") {
  const DiskCache large(folder, 4 << 20);
  for (int key = 0; key < 4000; ++key) {
    large.store(concat(key), std::string(1500, 'x'));
  }
  CHECK(bytes() > (3 << 20));
  CHECK(bytes() <= (4 << 20));
}

}  // namespace
}  // namespace tk
