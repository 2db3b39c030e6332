// Reading and writing tiles in shared memory.

#include "compiler/layout/shared_access.h"
#include "compiler/lower/gluon/gluon.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

using thread::Opcode;

// A boolean takes a byte.
DType storedType(DType type) { return type == DType::I1 ? DType::U8 : type; }

int32_t stageBytes(const Lowering& lowering, tile::ValueId buffer) {
  const auto elements = static_cast<Index>(tile::elementCount(lowering.function.type(buffer).shape));
  return static_cast<int32_t>(lowering.placement.buffers[buffer].padded(elements)) *
         byteWidth(lowering.element(buffer));
}

}  // namespace

SharedAddresses::SharedAddresses(Lowering& lowering, const SharedLayout& shared, const Basis& threads, DType type,
                                 Reg base)
    : builder_(lowering.builder), shared_(shared), elementBytes_(byteWidth(type)), bytes_(shared.offsets), base_(base) {
  for (Index& offset : bytes_) {
    offset *= byteWidth(type);
  }
  const Basis threadBytes = SharedLayout{bytes_}.offsetsOf(threads);
  varying_ = unionOf(threadBytes);
  threadPart_ = lowering.threadPart(threadBytes);
  const Reg unpadded = threadPart_;
  for (const auto [interval, elements] : shared.paddings) {
    const Reg gaps =
        builder_.binary(ScalarOp::Shr, unpadded, static_cast<Bits>(log2Floor(Bits{interval} * elementBytes_)));
    threadPart_ = builder_.binary(ScalarOp::Add, threadPart_,
                                  builder_.binary(ScalarOp::Mul, gaps, Bits{elements} * elementBytes_));
  }
}

// Only the bits that the thread's own part can set need a real xor; the others simply add.
std::pair<Reg, int32_t> SharedAddresses::at(Index index) const {
  const Index offset = applyBasis(bytes_, index) ^ (shared_.origin * elementBytes_);
  const Reg swizzled = builder_.binary(ScalarOp::Xor, threadPart_, offset & varying_);
  const auto [address, constant] = builder_.splitOffset(builder_.binary(ScalarOp::Add, swizzled, base_));
  const Index rest = shared_.padded((offset & ~varying_) / elementBytes_) * elementBytes_;
  return {address, static_cast<int32_t>(constant + rest)};
}

Reg sharedAddress(Lowering& lowering, int32_t offset) {
  return lowering.builder.binary(ScalarOp::Add, lowering.builder.pure({.code = Opcode::SharedBase}, 32),
                                 static_cast<Bits>(offset));
}

void allocateBuffer(Lowering& lowering, const tile::Op& alloc) {
  const tile::ValueId buffer = alloc.results[0];
  const bool viewed = lowering.placement.viewed[buffer] != 0;
  lowering.bufferOffsets.at(buffer) =
      lowering.shared.allocate(int64_t{alloc.stages} * stageBytes(lowering, buffer), viewed || !alloc.dims.empty());
  lowering.shared.blocks.back().name = lowering.function[buffer].name;
  lowering.shared.blocks.back().stages = alloc.stages;
  lowering.hasViewedRing = lowering.hasViewedRing || (viewed && alloc.stages > 1);
}

void announceBuffer(Lowering& lowering, tile::ValueId buffer, bool writes) {
  const int32_t stages = lowering.function.definedBy(buffer, tile::Opcode::SharedAlloc)->stages;
  const int32_t offset = lowering.bufferOffsets[buffer];
  lowering.announce({.begin = offset,
                     .end = offset + (stages * stageBytes(lowering, buffer)),
                     .writes = writes,
                     .family = stages > 1 ? static_cast<int32_t>(buffer) : -1});
}

Reg stageAddress(Lowering& lowering, const tile::Op& op, bool writes) {
  const tile::ValueId buffer = op.operands[0];
  if (lowering.function.definedBy(buffer, tile::Opcode::View) != nullptr) {
    return accessView(lowering, buffer, {.writes = writes, .isWaitedFor = op.code == tile::Opcode::CopyStart});
  }
  announceBuffer(lowering, buffer, writes);
  const Reg stageOffset = lowering.builder.binary(ScalarOp::Mul, lowering[op.operands[1]][0],
                                                  static_cast<Bits>(stageBytes(lowering, buffer)));
  return lowering.builder.binary(ScalarOp::Add, sharedAddress(lowering, lowering.bufferOffsets[buffer]), stageOffset);
}

void writeShared(Lowering& lowering, const Tile& tile, const Layout& layout, const SharedLayout& shared, Reg base,
                 Reg guard) {
  const bool allWrite = lowering.builder.constantValue(guard) == Bits{1};
  const SharedAccess access =
      planSharedAccess(layout, shared, byteWidth(tile.type), lowering.target.hasMatrixStore && allWrite);
  const SharedAddresses addresses(lowering, shared, concatenate(access.addressLanes, layout.warps), tile.type, base);
  const RegisterGroups groups(layout, access.together);
  for (const Index first : groups.firsts) {
    Regs elements = groups.gather(tile.regs, first);
    for (Reg& element : elements) {
      element = convertScalar(lowering, element, tile.type, storedType(tile.type));
    }
    const auto [address, offset] = addresses.at(applyBasis(layout.registers, first));
    Regs operands = packWords(lowering.builder, elements);
    operands.insert(operands.begin(), address);
    lowering.builder.emit({.code = access.kind == SharedAccess::Kind::Vector ? Opcode::Store : Opcode::StoreMatrix,
                           .space = thread::Space::Shared,
                           .flag = access.kind == SharedAccess::Kind::TransposedMatrix,
                           .guard = guard,
                           .offset = offset},
                          operands);
  }
}

Regs readShared(Lowering& lowering, DType type, const Layout& layout, const SharedLayout& shared, Reg base) {
  const SharedAccess access = planSharedAccess(layout, shared, byteWidth(type), lowering.target.loadsAcrossLanes());
  const SharedAddresses addresses(lowering, shared, concatenate(access.addressLanes, layout.warps), type, base);
  const RegisterGroups groups(layout, access.together);
  const int width = bitWidth(storedType(type));
  const int word = wordWidth(groups.members.size(), width);
  thread::Instr instr{.code = access.kind == SharedAccess::Kind::Vector ? Opcode::Load : Opcode::LoadMatrix,
                      .space = thread::Space::Shared,
                      .flag = access.kind == SharedAccess::Kind::TransposedMatrix};
  if (access.kind == SharedAccess::Kind::TransposedRows) {
    instr.code = Opcode::LoadTransposed;
    instr.type = thread::unsignedOfWidth(width);
  }
  Regs regs(layout.registerCount());
  for (const Index first : groups.firsts) {
    const auto [address, offset] = addresses.at(applyBasis(layout.registers, first));
    instr.offset = offset;
    const Regs words = lowering.builder.emit(instr, std::array{address}, groups.members.size() * width / word, word);
    groups.scatter(unpackWords(lowering.builder, words, width), first, regs);
  }
  for (Reg& reg : regs) {
    reg = convertScalar(lowering, reg, storedType(type), type);
  }
  return regs;
}

void lowerGather(Lowering& lowering, const tile::Op& op) {
  thread::Builder& builder = lowering.builder;
  const tile::Shape& from = lowering.function.type(op.operands[0]).shape;
  const tile::Shape& to = lowering.function.type(op.results[0]).shape;
  const DType type = lowering.element(op.results[0]);
  const Layout& source = lowering.layout(op.operands[0]);
  const auto bytes = static_cast<int32_t>(tile::elementCount(from)) * byteWidth(type);
  const int32_t offset = lowering.shared.scratch(bytes);
  const Reg base = sharedAddress(lowering, offset);
  lowering.announce({.begin = offset, .end = offset + bytes, .writes = true});
  writeShared(lowering, lowering.tileOf(op.operands[0]), source, SharedLayout::rowMajor(allBits(from)), base,
              lowering.threadBitsAre(source.copyBits(), 0));
  lowering.announce({.begin = offset, .end = offset + bytes});

  // The other coordinates give the start of a line, and the index the place along it.
  const Index axis = dimensionBits(from, op.axis);
  const SharedLayout others{bitsOf(allBits(from) & ~axis)};
  const SharedLayout lines{others.offsetsOf(removingBits(allBits(to), dimensionBits(to, op.axis)))};
  const Layout& layout = lowering.layout(op.results[0]);
  const SharedAddresses addresses(lowering, lines, layout.threads(), type, base);
  const Bits stride = (axis & -axis) * byteWidth(type);
  Regs regs;
  for (const Index index : enumerate(layout.registers)) {
    const Reg wanted =
        convertScalar(lowering, lowering[op.operands[1]][regs.size()], lowering.element(op.operands[1]), DType::U32);
    const Reg along = builder.binary(
        ScalarOp::Mul, builder.binary(ScalarOp::And, wanted, static_cast<Bits>(from[op.axis] - 1)), stride);
    const auto [line, lineOffset] = addresses.at(index);
    const Reg loaded =
        builder.emit({.code = Opcode::Load, .space = thread::Space::Shared, .offset = lineOffset},
                     std::array{builder.binary(ScalarOp::Add, line, along)}, 1, bitWidth(storedType(type)))[0];
    regs.push_back(convertScalar(lowering, loaded, storedType(type), type));
  }
  lowering[op.results[0]] = std::move(regs);
}

}  // namespace tk::lower
