// Gluon's own builtins: one table and one file to a family.
#pragma once

#include <functional>

#include "compiler/frontend/builtins/arguments.h"
#include "compiler/frontend/gluon/layout_objects.h"

namespace tk::frontend::gluon {

py::BuiltinTable tileBuiltins();
py::BuiltinTable sharedMemoryBuiltins();
py::BuiltinTable partitionBuiltins();
py::BuiltinTable mmaBuiltins();
py::BuiltinTable wgmmaBuiltins();
py::BuiltinTable mfmaBuiltins();
py::BuiltinTable scaledMfmaBuiltins();
py::BuiltinTable bufferBuiltins();
py::BuiltinTable loadToSharedBuiltins();
py::BuiltinTable asyncCopyBuiltins();
py::BuiltinTable mbarrierBuiltins();
py::BuiltinTable fenceBuiltins();
py::BuiltinTable clusterBuiltins();
py::BuiltinTable tmaBuiltins();
py::BuiltinTable tmaRowBuiltins();
py::BuiltinTable tensorMemoryBuiltins();
py::BuiltinTable tcgen05Builtins();
py::BuiltinTable pairedBuiltins();

// ---- Shared between families

/// The same tile as a new value, in a layout that may be Absent.
ValueId inLayout(Emitter& em, ValueId tile, py::Value layout);
/// Unless it is Absent.
void stateLayout(Emitter& em, tile::Op& op, py::Value layout, const Shape& shape);
/// For a builtin that needs shared memory or a queue. Fails unless the target has it, and the kernel is compiled.
Emitter& hardwareEmitter(py::Call& call, bool targetHasIt = true);
/// Runs `emit` where the `pred` argument holds, which is everywhere if it was left out.
void underPredicate(Emitter& em, py::Value pred, const std::function<void()>& emit);
/// A scalar argument that is true if it was left out.
ValueId toCondition(Emitter& em, py::Value value, std::string_view what);
/// Unlike a tile's, these need not be powers of two: the first may count stages.
Shape toLengths(py::Call& call, py::Value given);
/// The address of a stage, which is checked if it is known.
ValueId addressOfStage(py::Call& call, ValueId first, py::Value index, int32_t stages, int64_t stride);
/// A constant from `least` to `most`.
int32_t toCount(py::Call& call, py::Value value, std::string_view what, int32_t least, int32_t most);
/// Fails if an option that Tilekern lacks is set.
void refuseOption(py::Call& call, py::Value value, std::string_view name);

/// The launch's `num_ctas`.
int32_t launchedBlocks(Emitter& em);
/// The same, for something that needs several.
int32_t clusterBlocks(Emitter& em, std::string_view what);
py::Value clusterBarrier(py::Call& call);

bool isSharedMemory(py::Value value);
/// Emits the View of a shared memory descriptor.
ValueId toView(Emitter& em, py::Value descriptor, std::string_view what);
/// To the shared memory in the call's first slot. The mask may be left out.
py::Value startCopy(py::Call& call, py::Value pointers, py::Value mask, MemoryAttrs memory);
py::Value commitCopies(py::Call& call);
py::Value waitForCopies(py::Call& call);
/// Makes it the operation's next operand, and notes which thread blocks share it.
void addMbarrier(Emitter& em, tile::Op& op, py::Value descriptor);
/// For an arrival that cannot leave its thread block.
void addUnsharedMbarrier(Emitter& em, tile::Op& op, py::Value descriptor);
/// The bits of a thread block's number that lead to the same part of this shared memory.
int32_t copyBitsOf(Emitter& em, py::Value descriptor);
py::Value allocateShared(py::Call& call, const Type& element, const Shape& shape, py::Value layout);

bool isTensorMemory(py::Value value);
/// Emits the View of a tensor memory descriptor.
ValueId toTensorView(Emitter& em, py::Value descriptor, std::string_view what);

bool isTmaDescriptor(py::Value value);
/// One that is a kernel's argument. `parts` are its base, lengths and strides.
py::Value hostDescriptor(Emitter& em, const py::Values& parts, const Argument& argument);

}  // namespace tk::frontend::gluon
