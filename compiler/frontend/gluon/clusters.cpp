// The thread blocks of a Gluon program, as the launch gives them, and their barrier.
#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

constexpr int32_t kMostBlocks = 1 << kMostBlockBits;

/// A relaxed barrier may order all that a plain one does.
constexpr py::Builtin kTable[] = {{"barrier", "relaxed=", clusterBarrier}};

}  // namespace

int32_t launchedBlocks(Emitter& em) {
  const int32_t blocks = em.request.numCtas;
  if (blocks < 1 || blocks > kMostBlocks || !std::has_single_bit(static_cast<uint32_t>(blocks))) {
    em.ev.fail(DiagnosticKind::Value, concat("num_ctas must be 1, 2, 4, 8 or 16, not ", blocks));
  }
  return blocks;
}

int32_t clusterBlocks(Emitter& em, std::string_view what) {
  if (launchedBlocks(em) == 1) {
    em.ev.fail(DiagnosticKind::Value, concat(what, " needs a launch with a num_ctas of 2 or more"));
  }
  return launchedBlocks(em);
}

py::Value clusterBarrier(py::Call& call) {
  const int32_t blocks = launchedBlocks(emitterOf(call));
  if (blocks == 1) {
    return py::call(call.ev, findLanguageName(call.ev, "debug_barrier"), {});
  }
  hardwareEmitter(call).emitAll({.code = Opcode::ClusterBarrier, .blocks = blocks}, {});
  return py::Value::none();
}

py::BuiltinTable clusterBuiltins() { return kTable; }

}  // namespace tk::frontend::gluon
