// Giving up the GIL, and heeding signals meanwhile.
#include <unistd.h>

#include "runtime-native/python/native/bindings.h"
#include "runtime-native/system/process.h"

namespace tk::python {
namespace {

thread_local PyThreadState* savedState = nullptr;

void takeLock() {
  // Python ends a late thread with pthread_exit, whose unwinding runs this destructor first.
  struct Park {
    bool isLate = true;
    ~Park() {
      while (isLate) {
        pause();
      }
    }
  } park;
  PyEval_RestoreThread(savedState);
  park.isLate = false;
}

}  // namespace

Unlocked::Unlocked() { savedState = PyEval_SaveThread(); }
Unlocked::~Unlocked() { takeLock(); }

void Unlocked::relock(const std::function<void()>& work) {
  takeLock();
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> release(
      savedState, [](PyThreadState* /*state*/) { savedState = PyEval_SaveThread(); });
  work();
}

Interruptible::Interruptible() {
  // Python handles signals on its main thread alone. The assemblers of other threads get Ctrl-C from the terminal.
  const nb::module_ threading = nb::module_::import_("threading");
  if (threading.attr("current_thread")().is(threading.attr("main_thread")())) {
    threadShouldStop() = [] {
      bool stops = false;
      Unlocked::relock([&] { stops = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0; });
      return stops;
    };
  }
}

Interruptible::~Interruptible() { threadShouldStop() = nullptr; }

}  // namespace tk::python
