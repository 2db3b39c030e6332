// AMD's buffer operations, which name a base and offsets. They become the accesses of triton.language.
// Its loads to shared memory are asynchronous copies, unless the target has none or they fill in other values.
#include <array>
#include <bit>

#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

/// The base and the offsets are in the slots `first` and the next.
Value pointersOf(Call& call, size_t first) {
  Emitter& em = emitterOf(call);
  const ValueId base = toPointers(em, call[first]);
  const ValueId offsets = toNumbers(em, call[first + 1], call);
  if (em.rank(base) != 0 || em.rank(offsets) == 0 || !isInteger(em.element(offsets)) ||
      bitWidth(em.element(offsets)) != 32) {
    call.ev.fail(DiagnosticKind::Type,
                 concat(call.builtin.name, "() needs one pointer and a tile of 32-bit offsets, not ",
                        print(em.type(base)), " and ", print(em.type(offsets))));
  }
  return py::binary(call.ev, ast::BinaryOp::Add, call[first], call[first + 1]);
}

/// `names` are the keywords of the slots after the offsets.
Value access(Call& call, std::string_view builtin, size_t first, std::initializer_list<std::string_view> names) {
  py::Arguments arguments = {{pointersOf(call, first)}};
  if (builtin == "store") {
    arguments.positional.push_back(call[0]);
  }
  size_t slot = first + 2;
  for (const std::string_view name : names) {
    if (const Value value = call[slot++]; value.given()) {
      arguments.keywords.push_back({name, value});
    }
  }
  return py::call(call.ev, findLanguageName(call.ev, builtin), arguments);
}

Value atomic(Call& call) {
  constexpr std::string_view kPrefix = "buffer_";
  return access(call, call.builtin.name.substr(kPrefix.size()), 0, {"val", "mask", "sem", "scope"});
}

Value callOnShared(Call& call, std::string_view method, Value argument) {
  if (!isSharedMemory(call[0])) {
    call.ev.fail(DiagnosticKind::Type,
                 concat(call.builtin.name, "() needs a shared memory descriptor, not a ", py::typeName(call[0])));
  }
  return py::call(call.ev, py::attribute(call.ev, call[0], method), {{argument}});
}

/// The mask, `other` and the cache modifier are in the slots from `first` on.
Value loadToShared(Call& call, Value pointers, size_t first) {
  const auto [mask, other, cache] = std::array{call[first], call[first + 1], call[first + 2]};
  const auto orNone = [](Value value) { return value.given() ? value : Value::none(); };
  const bool fillsZeros = !other.given() || (other.isNumber() && std::bit_cast<Bits>(other.asReal()) == 0);
  if (call.ev.target.hasWarpCopy() && fillsZeros) {
    return startCopy(call, pointers, mask, cacheOptions(call.ev, cache, Value::none(), true));
  }
  py::Arguments arguments = {{pointers, orNone(mask), orNone(other)}};
  if (cache.given()) {
    arguments.keywords.push_back({"cache_modifier", cache});
  }
  return callOnShared(call, "store", py::call(call.ev, findLanguageName(call.ev, "load"), arguments));
}

constexpr py::Builtin kToShared[] = {
    {"global_load_to_shared",
     "dest, ptr, mask=, other=, cache_modifier=", [](Call& call) { return loadToShared(call, call[1], 2); }},
    {"buffer_load_to_shared", "dest, ptr, offsets, mask=, other=, cache_modifier=",
     [](Call& call) { return loadToShared(call, pointersOf(call, 1), 3); }},
    {"load_shared_relaxed", "smem, layout", [](Call& call) { return callOnShared(call, "load", call[1]); }},
    {"commit_group", "", [](Call& call) { return call.ev.target.hasWarpCopy() ? commitCopies(call) : Value::none(); }},
    {"wait_group",
     "num_outstanding=", [](Call& call) { return call.ev.target.hasWarpCopy() ? waitForCopies(call) : Value::none(); }},
};

constexpr std::string_view kAtomic = "ptr, offsets, value, mask=, sem=, scope=";

constexpr py::Builtin kTable[] = {
    {"buffer_load", "ptr, offsets, mask=, other=, cache=",
     [](Call& call) { return access(call, "load", 0, {"mask", "other", "cache_modifier"}); }},
    {"buffer_store", "stored_value, ptr, offsets, mask=, cache=",
     [](Call& call) { return access(call, "store", 1, {"mask", "cache_modifier"}); }},
    {"buffer_atomic_add", kAtomic, atomic},
    {"buffer_atomic_min", kAtomic, atomic},
    {"buffer_atomic_max", kAtomic, atomic},
    {"buffer_atomic_and", kAtomic, atomic},
    {"buffer_atomic_or", kAtomic, atomic},
    {"buffer_atomic_xor", kAtomic, atomic},
    {"buffer_atomic_xchg", kAtomic, atomic},
};

}  // namespace

py::BuiltinTable bufferBuiltins() { return kTable; }
py::BuiltinTable loadToSharedBuiltins() { return kToShared; }

}  // namespace tk::frontend::gluon
