// Taking turns on devices, so that timings are undisturbed and memory is not fought over.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

namespace tk {

/// First come, first served on each device. Jobs on different devices run side by side.
class DeviceQueue {
 public:
  explicit DeviceQueue(size_t capacity) : capacity_(capacity) {}

  /// Calls `job` once no earlier job needs any of `devices`. False, without calling it, when `capacity` jobs are
  /// already running or waiting, or when `cancelled` says so first.
  bool run(std::vector<std::string> devices, const std::function<bool()>& cancelled, const std::function<void()>& job);
  /// How many jobs are running or waiting.
  size_t size() const;

 private:
  using Jobs = std::list<std::vector<std::string>>;

  bool isNext(Jobs::const_iterator job) const;

  size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Jobs jobs_;
};

}  // namespace tk
