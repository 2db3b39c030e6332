// In place of `tkrun serve`, in a build that found no cpp-httplib.
#include "runtime-native/tkrun/commands.h"

namespace tk {

int serveCommand(const Arguments& /*arguments*/) {
  fail(DiagnosticKind::Unavailable, {}, "this build of Tilekern leaves out the agent",
       "configure it again where a recent cpp-httplib can be found");
}

}  // namespace tk
