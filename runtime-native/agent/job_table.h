// The jobs that clients have named, so that another request can cancel them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tk {

class JobTable {
 public:
  /// Becomes true when the job is cancelled. The job is in the table for as long as this is held.
  using Ticket = std::shared_ptr<std::atomic<bool>>;

  /// Null when a job of that name is still under way. An empty name enters nothing.
  Ticket enter(const std::string& name);
  /// False when no job of that name is under way.
  bool cancel(const std::string& name);

 private:
  std::mutex mutex_;
  std::map<std::string, Ticket::weak_type> jobs_;
};

}  // namespace tk
