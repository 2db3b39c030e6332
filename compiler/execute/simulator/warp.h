// A warp as a resumable state machine. Each instruction runs for all its active lanes at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/execute/simulator/shared_memory.h"
#include "compiler/execute/simulator/tensor_memory.h"
#include "compiler/execute/simulator/thread_kernel.h"
#include "compiler/execute/simulator/wgmma_queue.h"

namespace tk::execute {

class ThreadBlock;

/// Bit i stands for lane i.
using LaneMask = uint64_t;

template <typename Visit>
void forEachLane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(std::countr_zero(lanes));
  }
}

class Warp {
 public:
  enum class Stop : uint8_t {
    Count,  ///< It ran as many instructions as it was given.
    Loop,   ///< It went round a loop while the program was spinning or over its budget.
    Barrier,
    Mbarrier,
    End,
  };

  Warp(ThreadBlock& block, int firstThread);

  void reset();
  Stop run(uint32_t count);
  void passBarrier() { ++position_; }
  /// At a MbarrierWait: whether it may go on.
  bool tryWait();
  bool isAt(thread::Opcode code) const { return !hasEnded() && program_.code[position_].code == code; }

  /// At a MbarrierWait: what the phase lacks, in words.
  std::string describeWait() const;

  uint32_t position() const { return position_; }
  bool hasEnded() const { return position_ == program_.code.size(); }
  uint64_t digestVariables(uint64_t digest) const;
  /// Of the instruction that ran last.
  Loc loc() const { return instr_->loc; }

 private:
  /// Lanes that wait at a later instruction. Running the earliest first brings them together again.
  struct Path {
    uint32_t position;
    LaneMask lanes;
  };
  struct Copy {
    SharedMemory::Access access;
    uint64_t group;
    std::array<uint8_t, 16> bytes;
    bool isStore = false;  ///< A plain one into a channel, which only a plain arrival hands over.
  };
  struct CopyQueue {
    std::vector<Copy> unfinished;
    uint64_t committed = 0;
  };
  struct TmaBoxStore {
    SharedMemory::Access access;
    const uint8_t* source;
    uint8_t* target;
    uint32_t bytes;  ///< Those within the tensor.
    uint64_t group;
  };

  uint32_t number() const { return static_cast<uint32_t>(firstThread_ / lanes_); }
  /// The number of its first thread, and its own, as a block of the cluster sees them.
  uint16_t firstThreadIn(const ThreadBlock& block) const;
  uint32_t numberIn(const ThreadBlock& block) const { return static_cast<uint32_t>(firstThreadIn(block) / lanes_); }
  /// Whether it has a role that the compiler added, which reaches shared memory only through channels.
  bool onlyUsesChannels() const {
    return !program_.isExplicit && !program_.partitions.empty() && firstThread_ >= program_.partitions[0].threads;
  }

  // warp.cpp
  void branch();
  void reconverge();
  void execute();
  LaneMask guarded() const;
  LaneMask elected() const;
  void requireWholeWarp(std::string_view what) const;
  /// Room for a row for each result and `extra` elements more. `commit` moves the rows to the active lanes.
  Bits* stage(size_t extra = 0);
  void commit();
  void writeResult(size_t index, const Bits* values);
  void setResult(Bits value, Bits stepPerLane = 0);
  void special();
  void scalar();
  void scalarOnPairs();
  void pack();
  void unpack();
  void call();

  // warp_accesses.cpp
  SharedMemory::Access sharedAccess(int lane, int size) const;
  const uint8_t* readShared(int lane, int size) const;
  uint8_t* locateGlobal(Bits address, int size, int alignment, int lane) const;
  [[noreturn]] void failGlobal(Bits address, int size, int alignment, int lane) const;
  void load();
  void store();
  int atomicWords() const;
  void atomic();
  void startCopy();
  void commitCopies(LaneMask lanes);
  void waitForCopies();

  // warp_collectives.cpp
  void shuffle();
  static constexpr int kMatrixRows = 8;
  std::array<uint8_t*, kMatrixRows> matrixRows(int matrix);
  void loadMatrix();
  void loadTransposed();
  void storeMatrix();
  /// Puts the elements held by `operand` and those after it at their `positions`, and returns the next operand.
  size_t collectFragment(size_t operand, const std::vector<uint16_t>& positions, DType type, Bits* elements) const;
  /// The reverse, into the results.
  void commitFragment(const std::vector<uint16_t>& positions, DType type, const Bits* elements);
  void matrix();

  // warp_mbarriers.cpp
  [[noreturn]] void failHere(std::string_view problem, std::string help = {}) const;
  /// Of an address that must hold an mbarrier. Both have its block's number.
  uint32_t mbarrierAt(Bits address) const;
  /// The one that the first operand names.
  uint32_t namedMbarrier(int lane) const { return mbarrierAt(in(0)[lane] + instr_->offset); }
  /// The numbers of the blocks that a multicast names in its last operand, or else this block's.
  LaneMask destinations(bool multicasts) const;
  void arrive(uint32_t mbarrier, int32_t count);
  void arriveAfterCopies(int lane);
  void mbarrier();
  void checkBox(const TensorMap::Fields& map, uint32_t first) const;
  /// The global address of the 16 bytes at this offset in the box, and how many of them lie within the tensor.
  std::pair<Bits, uint32_t> locateInBox(const TensorMap::Fields& map, uint32_t offset) const;
  /// Whether the copy is a gather or a scatter.
  bool picksRows(const TensorMap::Format& format) const;
  void copyBox();
  /// A store has no mbarrier.
  void copyBoxOf(ThreadBlock& block, uint32_t mbarrier);
  void finishBoxStore(const TmaBoxStore& store);
  void waitForBoxes();

  // warp_groups.cpp
  /// Which rows of A or columns of B to read, and how far apart to put them and their elements.
  struct Lines {
    uint32_t first;
    uint32_t count;
    size_t lineStride;
    size_t depthStride;
    DType type;
    uint32_t bytes = 32;  ///< Of each.
  };
  void readDescribed(ThreadBlock& block, size_t operand, bool linesAreAdjacent, const Lines& lines, Bits* elements);
  void wgmma();

  // warp_tensor_memory.cpp
  struct TensorPlace {
    uint32_t lane;
    uint32_t column;
  };
  void checkTensorMemory(const std::optional<TensorMemory::Problem>& problem) const;
  TensorPlace tensorPlace(size_t operand) const;
  /// Of a product that has this many rows. Gives the lane of each.
  std::vector<uint32_t> noteRows(ThreadBlock& block, TensorPlace place, uint32_t rows, uint32_t columns, bool writes);
  void accessTensorMemory();
  void readTensorScales(ThreadBlock& block, size_t operand, const Lines& lines, uint32_t count, Bits* scales);
  void readTensorOperand(ThreadBlock& block, size_t operand, const Lines& lines, bool isPadded, Bits* elements);
  /// Gives the blocks on whose memories it works.
  std::vector<ThreadBlock*> startProduct();
  /// The rows of one of those.
  void tensorMatrix(ThreadBlock& block, std::span<ThreadBlock* const> group);
  void tensorCopy(ThreadBlock& block);
  void commitProducts();
  void useTensorMemory();

  // warp_observation.cpp
  void observe() const;
  void observeLanes(thread::Space space, bool writes, int bytes, LaneMask lanes, const Bits* bases,
                    int32_t offset) const;
  void observeDescribed(thread::Space space, bool writes, Bits address, uint32_t bytes) const;

  Bits* row(thread::Reg reg) const {
    return registers_.get() + size_t{kernel_.rows[static_cast<size_t>(reg)]} * lanes_;
  }
  /// Null for an operand that was left off.
  const Bits* in(size_t index) const {
    return index < instr_->operandCount ? row(program_.operands(*instr_)[index]) : nullptr;
  }
  int inWidth(size_t index) const { return program_[program_.operands(*instr_)[index]].width; }
  int outWidth(size_t index) const { return program_[program_.results(*instr_)[index]].width; }

  ThreadBlock& block_;
  ThreadKernel& kernel_;
  const thread::Program& program_;
  const size_t lanes_;
  const int firstThread_;
  const LaneMask allLanes_;

  std::unique_ptr<Bits[]> registers_;
  const thread::Instr* instr_ = nullptr;
  uint32_t position_ = 0;
  LaneMask active_ = 0;
  std::vector<Path> parked_;  ///< The earliest is last.
  std::vector<CopyQueue> copies_;
  std::vector<TmaBoxStore> boxStores_;
  uint64_t boxGroups_ = 0;
  WgmmaQueue groups_;
};

}  // namespace tk::execute
