// The disk cache, in which the autotuner keeps its choices.
#include <nanobind/stl/optional.h>

#include "runtime-native/cache/disk_cache.h"
#include "runtime-native/python/native/bindings.h"

namespace tk::python {

void bindCache(nb::module_& module) {
  module.def("cache_find", [](const std::string& key) { return DiskCache::fromEnvironment().find(key); });
  module.def("cache_store",
             [](const std::string& key, const std::string& value) { DiskCache::fromEnvironment().store(key, value); });
}

}  // namespace tk::python
