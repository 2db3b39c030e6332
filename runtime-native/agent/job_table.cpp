#include "runtime-native/agent/job_table.h"

namespace tk {

JobTable::Ticket JobTable::enter(const std::string& name) {
  Ticket ticket = std::make_shared<std::atomic<bool>>(false);
  const std::lock_guard lock(mutex_);
  std::erase_if(jobs_, [](const auto& job) { return job.second.expired(); });
  return name.empty() || jobs_.emplace(name, ticket).second ? ticket : nullptr;
}

bool JobTable::cancel(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(name);
  const Ticket ticket = found != jobs_.end() ? found->second.lock() : nullptr;
  if (ticket != nullptr) {
    *ticket = true;
  }
  return ticket != nullptr;
}

}  // namespace tk
