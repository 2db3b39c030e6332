// Waits for each group of matrix instructions as late as possible: at the first use of its registers, or before control
// flow or a barrier. A group that the pipeliner left in flight has its waits already. A stage of a channel is
// released at the wait for the groups before its release.

#include <algorithm>
#include <array>

#include "compiler/lower/tidy.h"

namespace tk::thread {
namespace {

class WaitPlacer {
 public:
  explicit WaitPlacer(Program& program)
      : program_(program), owners_(program.registers.size()), writers_(program.registers.size()) {}

  void run() {
    for (const Instr& instr : program_.code) {
      if (instr.code == Opcode::WgmmaFence) {
        waitForInputs(&instr + 1);
      }
      if (instr.code == Opcode::MbarrierArrive && lastToFinishHere_ > finished_) {
        releases_.emplace_back(lastToFinishHere_, instr);
        continue;
      }
      if (instr.code == Opcode::PublishShared && isPublishedLater(&instr)) {
        continue;
      }
      visit(instr);
      code_.push_back(instr);
      releaseFinished();
    }
    waitFor(lastToFinishHere_, code_.back().loc);
    program_.code = std::move(code_);
  }

 private:
  // Groups are numbered from 1, as they are committed.
  void waitFor(int32_t group, Loc loc) {
    if (group > finished_) {
      keepOverlap();
      code_.push_back({.code = Opcode::WgmmaWait, .index = committed_ - group, .loc = loc});
      finished_ = group;
      releaseFinished();
    }
  }

  // An assembler takes a wait to cost nothing, and lifts it above the arithmetic that was to overlap the dot. So the
  // wait is held behind the first few slow functions, such as a softmax's exponentials. Holding it behind all of them
  // is slower, since what follows the wait can then not fill their gaps.
  void keepOverlap() {
    constexpr size_t kShareHeld = 6;
    std::vector<size_t> slow;
    size_t position = code_.size();
    for (; position > 0 && !startsStretch(code_[position - 1].code); --position) {
      if (code_[position - 1].code == Opcode::Scalar && isApproximate(code_[position - 1].op)) {
        slow.push_back(position - 1);
      }
    }
    if (position > 0 && code_[position - 1].code == Opcode::WgmmaWait && slow.size() >= kShareHeld) {
      const auto place = code_.begin() + static_cast<ptrdiff_t>(slow[slow.size() - (slow.size() / kShareHeld)]);
      code_.insert(place, {.code = Opcode::KeepOrder, .loc = place->loc});
    }
  }

  static bool startsStretch(Opcode code) {
    return code == Opcode::WgmmaWait || code == Opcode::WgmmaCommit || code == Opcode::Label;
  }

  // One fence serves the waits for several channels, or the writes of several tiles.
  bool isPublishedLater(const Instr* instr) const {
    const auto matters = [](const Instr& next) {
      constexpr std::array kPassed = {Opcode::Scalar, Opcode::Move,         Opcode::Pack,
                                      Opcode::Unpack, Opcode::MbarrierWait, Opcode::StoreMatrix};
      return std::ranges::count(kPassed, next.code) == 0 && (next.code != Opcode::Store || next.space != Space::Shared);
    };
    const Instr* end = program_.code.data() + program_.code.size();
    const Instr* next = std::find_if(instr + 1, end, matters);
    return !instr->flag && next != end && next->code == Opcode::PublishShared &&
           (next->guard == Reg::None || next->guard == instr->guard);
  }

  void releaseFinished() {
    auto release = releases_.begin();
    for (; release != releases_.end() && release->first <= finished_; ++release) {
      code_.push_back(release->second);
    }
    releases_.erase(releases_.begin(), release);
  }

  // A group may read the accumulators of an earlier one, which must then finish before the fence.
  void waitForInputs(const Instr* matrix) {
    for (; matrix->code == Opcode::Wgmma; ++matrix) {
      for (const Reg reg : program_.operands(*matrix).subspan(matrix->resultCount)) {
        waitFor(writers_[static_cast<size_t>(reg)], matrix->loc);
      }
    }
  }

  void visit(const Instr& instr) {
    const std::span<const Reg> regs(program_.regLists.data() + instr.firstReg, instr.resultCount + instr.operandCount);
    switch (instr.code) {
      case Opcode::Wgmma:
        for (const Reg reg : program_.results(instr)) {
          writers_[static_cast<size_t>(reg)] = committed_ + 1;
        }
        // A descriptor is read at once.
        for (const Reg reg : regs) {
          owners_[static_cast<size_t>(reg)] = program_[reg].width == 64 ? 0 : committed_ + 1;
        }
        return;
      case Opcode::WgmmaCommit:
        ++committed_;
        lastToFinishHere_ = instr.flag ? lastToFinishHere_ : committed_;
        return;
      case Opcode::WgmmaWait:
        finished_ = std::max(finished_, committed_ - instr.index);
        return;
      case Opcode::MbarrierWait:  // The producer may be waiting for one of the releases.
        return waitFor(releases_.empty() ? 0 : releases_.back().first, instr.loc);
      case Opcode::Barrier:
      case Opcode::ClusterBarrier:
      case Opcode::Label:
      case Opcode::Branch:
        return waitFor(lastToFinishHere_, instr.loc);
      default:
        int32_t latest = 0;
        for (const Reg reg : regs) {
          latest = std::max(latest, owners_[static_cast<size_t>(reg)]);
        }
        return waitFor(latest, instr.loc);
    }
  }

  Program& program_;
  std::vector<Instr> code_;
  std::vector<int32_t> owners_;   // By register: the last group to use it.
  std::vector<int32_t> writers_;  // And the last to write it.

  std::vector<std::pair<int32_t, Instr>> releases_;  // Each with the group that must finish first.
  int32_t committed_ = 0;
  int32_t finished_ = 0;
  int32_t lastToFinishHere_ = 0;
};

}  // namespace

void placeWgmmaWaits(Program& program) {
  const auto commits = [](const Instr& instr) { return instr.code == Opcode::WgmmaCommit; };
  if (std::any_of(program.code.begin(), program.code.end(), commits)) {
    WaitPlacer(program).run();
  }
}

}  // namespace tk::thread
