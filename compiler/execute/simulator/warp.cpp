// A warp's control flow, and the instructions that touch only its registers.
#include "compiler/execute/simulator/warp.h"

#include <algorithm>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::execute {

using thread::Opcode;
using thread::Reg;

Warp::Warp(ThreadBlock& block, int firstThread)
    : block_(block),
      kernel_(block.kernel),
      program_(kernel_.program),
      lanes_(kernel_.lanes),
      firstThread_(firstThread),
      allLanes_(truncateBits(~LaneMask{0}, kernel_.lanes)),
      registers_(std::make_unique<Bits[]>(kernel_.rowCount * lanes_)),
      copies_(lanes_),
      groups_(block, program_, block.shared) {
  std::fill_n(registers_.get(), kernel_.rowCount * lanes_, kPoison);
}

void Warp::reset() {
  for (const Reg reg : kernel_.lasting) {
    const thread::Register& declared = program_[reg];
    const bool isConstant = declared.kind == thread::Register::Kind::Constant;
    std::fill_n(row(reg), lanes_, truncateBits(isConstant ? declared.value : kPoison, declared.width));
  }
  for (CopyQueue& queue : copies_) {
    queue.unfinished.clear();
  }
  if (kernel_.usesGroups()) {
    groups_.reset();
  }
  boxStores_.clear();
  position_ = 0;
  active_ = allLanes_;
}

uint64_t Warp::digestVariables(uint64_t digest) const {
  for (const Reg reg : kernel_.lasting) {
    for (size_t lane = 0; lane < lanes_ && program_[reg].kind != thread::Register::Kind::Constant; ++lane) {
      digest = (std::rotl(digest, 23) ^ row(reg)[lane]) * 0x9E3779B97F4A7C15;
    }
  }
  return digest;
}

// ---- Control flow

Warp::Stop Warp::run(uint32_t count) {
  for (; count > 0; --count) {
    if (!parked_.empty()) {
      reconverge();
    }
    if (hasEnded()) {
      groups_.checkEnd();
      if (!boxStores_.empty()) {
        fail(faultKind(program_), program_.code[boxStores_[0].access.position].loc,
             concat(block_.name(), " ends before this TMA store has been waited for"), "end with tma.store_wait(0)");
      }
      return Stop::End;
    }
    instr_ = &program_.code[position_];
    block_.charge(kStepsPerInstruction + lanes_);
    if (instr_->code == Opcode::Barrier || instr_->code == Opcode::BarrierAll ||
        instr_->code == Opcode::ClusterBarrier) {
      requireWholeWarp("a barrier");
      return Stop::Barrier;
    }
    if (instr_->code == Opcode::MbarrierWait && !tryWait()) {
      return Stop::Mbarrier;
    }
    if (instr_->code != Opcode::Branch) {
      execute();
      ++position_;
      continue;
    }
    const uint32_t from = position_;
    branch();
    if (position_ <= from) {
      block_.checkpoint(instr_->loc);
      if (block_.isSpinning() || block_.isOverBudget()) {
        return Stop::Loop;
      }
    }
  }
  return Stop::Count;
}

void Warp::branch() {
  Path first = {kernel_.labelPositions[instr_->index], guarded()};
  Path second = {position_ + 1, active_ & ~first.lanes};
  if (first.lanes == 0 || (second.lanes != 0 && second.position < first.position)) {
    std::swap(first, second);
  }
  position_ = first.position;
  active_ = first.lanes;
  if (second.lanes != 0) {
    parked_.push_back(second);
    std::sort(parked_.begin(), parked_.end(), [](const Path& a, const Path& b) { return a.position > b.position; });
  }
}

void Warp::reconverge() {
  if (parked_.back().position < position_) {
    // These lanes have jumped past others, which now go first.
    const auto later = [&](const Path& path) { return path.position > position_; };
    parked_.insert(std::partition_point(parked_.begin(), parked_.end(), later), {position_, active_});
    position_ = parked_.back().position;
    active_ = 0;
  }
  for (; !parked_.empty() && parked_.back().position == position_; parked_.pop_back()) {
    active_ |= parked_.back().lanes;
  }
}

LaneMask Warp::guarded() const {
  if (instr_->guard == Reg::None) {
    return active_;
  }
  const Bits* guard = row(instr_->guard);
  LaneMask holds = 0;
  for (size_t lane = 0; lane < lanes_; ++lane) {
    holds |= (guard[lane] & 1) << lane;
  }
  return holds & active_;
}

void Warp::requireWholeWarp(std::string_view what) const {
  if (active_ != allLanes_) {
    fail(DiagnosticKind::Internal, instr_->loc,
         concat("deadlock in ", block_.name(), ": only ", std::popcount(active_), " lanes of warp ",
                firstThread_ / lanes_, " reach ", what, " (instruction ", position_, ")"));
  }
}

void Warp::execute() {
  if (kernel_.usesGroups() && instr_->code != Opcode::Wgmma) {
    groups_.checkOther(position_);
  }
  if (kernel_.observer) {
    observe();
  }
  switch (instr_->code) {
    case Opcode::Move:
      return writeResult(0, in(0));
    case Opcode::Parameter:
      return setResult(truncateBits(block_.launch().arguments[instr_->index], outWidth(0)));
    case Opcode::Special:
      return special();
    case Opcode::SharedBase:
      return setResult(block_.window() + SharedMemory::kBase);
    case Opcode::Scalar:
      return instr_->flag ? scalarOnPairs() : scalar();
    case Opcode::Pack:
      return pack();
    case Opcode::Unpack:
      return unpack();
    case Opcode::Load:
      return load();
    case Opcode::Store:
      return store();
    case Opcode::Atomic:
      return atomic();
    case Opcode::CopyStart:
      return startCopy();
    case Opcode::CopyCommit:
      return commitCopies(kernel_.device.target().hasWarpCopy() ? 0 : active_);
    case Opcode::CopyWait:
      return waitForCopies();
    case Opcode::Shuffle:
      return shuffle();
    case Opcode::LoadMatrix:
      return loadMatrix();
    case Opcode::LoadTransposed:
      return loadTransposed();
    case Opcode::StoreMatrix:
      return storeMatrix();
    case Opcode::Matrix:
      return matrix();
    case Opcode::Wgmma:
      return wgmma();
    case Opcode::WgmmaFence:
      requireWholeWarp("a group fence");
      return groups_.fence();
    case Opcode::WgmmaCommit:
      requireWholeWarp("a group commit");
      return groups_.commit();
    case Opcode::WgmmaWait:
      requireWholeWarp("a group wait");
      return groups_.wait(instr_->index);
    case Opcode::PublishShared:
      return forEachLane(guarded(),
                         [&](int lane) { block_.shared.publish(static_cast<uint16_t>(firstThread_ + lane)); });
    case Opcode::MbarrierInit:
    case Opcode::MbarrierInvalidate:
    case Opcode::MbarrierExpect:
    case Opcode::MbarrierArrive:
    case Opcode::MbarrierAfterCopies:
      return mbarrier();
    case Opcode::TmaBoxLoad:
    case Opcode::TmaBoxStore:
    case Opcode::BoxAtomic:
      return copyBox();
    case Opcode::TmaBoxCommit:
      ++boxGroups_;
      return;
    case Opcode::TmaBoxWait:
      return waitForBoxes();
    case Opcode::TensorAllocate:
    case Opcode::TensorFree:
    case Opcode::TensorLoad:
    case Opcode::TensorStore:
    case Opcode::TensorMatrix:
    case Opcode::TensorCopy:
    case Opcode::TensorCommit:
    case Opcode::TensorFence:
      return useTensorMemory();
    case Opcode::SetRegisters:
      return requireWholeWarp("a change of registers");
    case Opcode::Call:
    case Opcode::InlineAsm:
      return call();
    case Opcode::Trap:
      return forEachLane(guarded(), [&](int lane) {
        block_.failAssertion(instr_->loc, program_.strings[instr_->index], concat(", thread ", firstThread_ + lane));
      });
    case Opcode::Print:
      return forEachLane(guarded(), [&](int lane) {
        std::vector<Bits> values(instr_->operandCount);
        for (size_t i = 0; i < values.size(); ++i) {
          values[i] = in(i)[lane];
        }
        block_.launch().device.print(program_.strings[instr_->index], values);
      });
    case Opcode::KeepOrder:
    case Opcode::Label:
    case Opcode::Branch:
    case Opcode::Barrier:
    case Opcode::BarrierAll:
    case Opcode::ClusterBarrier:
    case Opcode::MbarrierWait:
    case Opcode::Access:
      return;
  }
}

// ---- Results

Bits* Warp::stage(size_t extra) {
  const size_t size = instr_->resultCount * lanes_ + extra;
  if (block_.scratch.size() < size) {
    block_.scratch.resize(size);
  }
  return block_.scratch.data();
}

void Warp::commit() {
  for (size_t i = 0; i < instr_->resultCount; ++i) {
    writeResult(i, &block_.scratch[i * lanes_]);
  }
}

void Warp::writeResult(size_t index, const Bits* values) {
  Bits* result = row(program_.results(*instr_)[index]);
  if (active_ == allLanes_) {
    std::memmove(result, values, lanes_ * sizeof(Bits));
  } else {
    forEachLane(active_, [&](int lane) { result[lane] = values[lane]; });
  }
}

void Warp::setResult(Bits value, Bits stepPerLane) {
  Bits* result = row(program_.results(*instr_)[0]);
  forEachLane(active_, [&](int lane) { result[lane] = value + stepPerLane * lane; });
}

// ---- Instructions on registers

void Warp::special() {
  const auto which = static_cast<thread::Special>(instr_->index);
  if (which == thread::Special::ThreadId) {
    setResult(firstThread_, 1);
  } else if (which == thread::Special::Clock) {
    setResult(truncateBits(block_.steps(), 32));
  } else if (which < thread::Special::ProgramsX) {
    setResult(block_.id()[instr_->index - static_cast<int>(thread::Special::ProgramX)]);
  } else {
    const Bits clusters = block_.launch().grid[instr_->index - static_cast<int>(thread::Special::ProgramsX)];
    setResult(clusters * (which == thread::Special::ProgramsX ? program_.clusterBlocks : 1));
  }
}

void Warp::scalar() {
  const bool inPlace = active_ == allLanes_;
  Bits* result = inPlace ? row(program_.results(*instr_)[0]) : stage();
  evaluateEach(instr_->op, instr_->resultType, instr_->type, lanes_, result, in(0), in(1), in(2));
  if (!inPlace) {
    commit();
  }
}

/// Each operand becomes a row of all the low halves followed by all the high halves.
void Warp::scalarOnPairs() {
  const size_t halves = 2 * lanes_;
  Bits* result = stage(3 * halves);
  Bits* split = result + lanes_;
  for (size_t i = 0; i < instr_->operandCount; ++i) {
    const Bits* operand = in(i);
    if (instr_->type == DType::F32) {
      std::copy_n(operand, lanes_, split + i * lanes_);
      continue;
    }
    const int width = bitWidth(instr_->type);
    const int shift = inWidth(i) == 1 ? 0 : width;
    for (size_t lane = 0; lane < lanes_; ++lane) {
      split[i * halves + lane] = truncateBits(operand[lane], width);
      split[i * halves + lanes_ + lane] = truncateBits(operand[lane] >> shift, width);
    }
  }
  evaluateEach(instr_->op, instr_->resultType, instr_->type, halves, split, split, split + halves, split + 2 * halves);
  for (size_t lane = 0; lane < lanes_; ++lane) {
    result[lane] = split[lane] | split[lanes_ + lane] << bitWidth(instr_->resultType);
  }
  commit();
}

void Warp::pack() {
  Bits* whole = stage();
  std::fill_n(whole, lanes_, 0);
  for (size_t i = 0; i < instr_->operandCount; ++i) {
    const size_t shift = i * inWidth(i);
    std::transform(whole, whole + lanes_, in(i), whole, [=](Bits sum, Bits piece) { return sum | piece << shift; });
  }
  commit();
}

void Warp::unpack() {
  Bits* pieces = stage();
  const int width = outWidth(0);
  for (size_t i = 0; i < instr_->resultCount; ++i) {
    std::transform(in(0), in(0) + lanes_, pieces + i * lanes_,
                   [=](Bits whole) { return truncateBits(whole >> (i * width), width); });
  }
  commit();
}

void Warp::call() {
  const size_t results = instr_->resultCount;
  const size_t count = results + instr_->operandCount;
  std::unique_ptr<Routine>& routine = kernel_.routines[instr_];
  if (!routine) {
    const std::string& text = program_.strings[instr_->index];
    routine = instr_->code == Opcode::Call ? readLibraryFunction(text, kernel_.flushesDenormals, instr_->loc)
                                           : readInlineAssembly(text, count, instr_->loc);
  }
  Bits* staged = stage(count);
  Bits* operands = staged + results * lanes_;
  forEachLane(active_, [&](int lane) {
    for (size_t i = 0; i < count; ++i) {
      operands[i] = i < results ? kPoison : in(i - results)[lane];
    }
    routine->run({operands, count}, block_);
    for (size_t i = 0; i < results; ++i) {
      staged[i * lanes_ + lane] = truncateBits(operands[i], outWidth(i));
    }
  });
  commit();
}

}  // namespace tk::execute
