#include "compiler/lower/barriers.h"

#include <algorithm>

#include "compiler/lower/program_order.h"

namespace tk {
namespace {

using thread::Instr;
using thread::Opcode;

// The uses since the last barrier, sorted. Entry 2u is use u, and 2u + 1 is the same from an earlier iteration.
using Pending = std::vector<int32_t>;

// Each sweep follows one more back edge. Past the limit, every use gets a barrier.
constexpr int kMostSweeps = 8;
// A use that would have to be compared with more others gets a barrier, so that the work stays linear.
constexpr int kMostComparisons = 64;

// More pending uses than this become one entry below zero, which stands for any read, or for any access at all.
constexpr size_t kMostPending = 256;
constexpr int32_t kAnyRead = -3;
constexpr int32_t kAnyAccess = -1;

bool overlap(const MemoryUse& a, const MemoryUse& b) {
  return a.space == b.space && a.begin < b.end && b.begin < a.end;
}

bool mayConflict(const MemoryUse& a, const MemoryUse& b) {
  return overlap(a, b) && (a.writes || b.writes) && (a.family < 0 || a.family != b.family);
}

// Returns whether `into` grew.
bool merge(Pending& into, const Pending& more) {
  const size_t before = into.size();
  into.insert(into.end(), more.begin(), more.end());
  std::inplace_merge(into.begin(), into.begin() + static_cast<std::ptrdiff_t>(before), into.end());
  into.erase(std::unique(into.begin(), into.end()), into.end());
  return into.size() != before;
}

class Placer {
 public:
  Placer(thread::Program& program, const std::vector<MemoryUse>& uses, ProgramOrder& order)
      : program_(program),
        uses_(uses),
        order_(order),
        fenced_(uses.size()),
        ordersGlobal_(uses.size()),
        matters_(uses.size()),
        looping_(program.labelCount) {
    std::vector<const MemoryUse*> writers;
    for (const MemoryUse& use : uses) {
      const auto isLike = [&](const MemoryUse* other) { return other->begin == use.begin && other->end == use.end; };
      if (use.writes && use.space == thread::Space::Global && std::ranges::none_of(writers, isLike)) {
        writers.push_back(&use);
      }
    }
    for (size_t i = 0; i < uses.size(); ++i) {
      const auto touches = [&](const MemoryUse* writer) { return overlap(*writer, uses[i]); };
      matters_[i] = uses[i].space != thread::Space::Global || std::any_of(writers.begin(), writers.end(), touches);
    }
  }

  void run() {
    bool settled = false;
    for (int count = 0; count < kMostSweeps && !settled; ++count) {
      settled = sweep();
    }
    size_t kept = 0;
    for (Instr instr : program_.code) {
      const bool isAccess = instr.code == Opcode::Access;
      if (!isAccess || fenced_[instr.index] || (!settled && matters_[instr.index])) {
        instr.flag = isAccess ? settled && !ordersGlobal_[instr.index] : instr.flag;
        instr.code = isAccess ? Opcode::Barrier : instr.code;
        program_.code[kept++] = instr;
      }
    }
    program_.code.resize(kept);
  }

 private:
  // Returns whether the back edges brought nothing new.
  bool sweep() {
    bool settled = true;
    std::vector<Pending> skipping(program_.labelCount);
    std::vector<bool> passed(program_.labelCount);
    Pending pending;
    for (const Instr& instr : program_.code) {
      if (instr.code == Opcode::Barrier || instr.code == Opcode::BarrierAll || instr.code == Opcode::ClusterBarrier) {
        pending.clear();
      } else if (instr.code == Opcode::Access && matters_[instr.index]) {
        visitUse(instr.index, pending);
      } else if (instr.code == Opcode::Label) {
        passed[instr.index] = true;
        merge(pending, skipping[instr.index]);
        merge(pending, looping_[instr.index]);
        skipping[instr.index] = Pending();
        abridge(pending);
        mayHoldWrite_ = true;
      } else if (instr.code == Opcode::Branch) {
        if (passed[instr.index]) {
          Pending earlier = pending;
          std::for_each(earlier.begin(), earlier.end(), [](int32_t& entry) { entry |= 1; });
          settled = !merge(looping_[instr.index], earlier) && settled;
        } else {
          merge(skipping[instr.index], pending);
        }
        if (instr.guard == thread::Reg::None) {
          pending.clear();
        }
      }
    }
    return settled;
  }

  bool writes(int32_t entry) const { return entry < 0 ? entry == kAnyAccess : uses_[entry / 2].writes; }

  void abridge(Pending& pending) const {
    if (pending.size() > kMostPending) {
      pending = {std::ranges::any_of(pending, [&](int32_t entry) { return writes(entry); }) ? kAnyAccess : kAnyRead};
    }
  }

  void visitUse(int32_t index, Pending& pending) {
    const MemoryUse& use = uses_[index];
    int comparisons = 0;
    const auto clashes = [&](int32_t entry) {
      if (entry < 0) {
        return use.writes || entry == kAnyAccess;
      }
      const MemoryUse& earlier = uses_[entry / 2];
      return mayConflict(earlier, use) &&
             (earlier.access == tile::OpId::None || use.access == tile::OpId::None ||
              ++comparisons > kMostComparisons || !order_.isKept(earlier.access, use.access, entry % 2 == 0));
    };
    mayHoldWrite_ = mayHoldWrite_ && std::ranges::any_of(pending, [&](int32_t entry) { return writes(entry); });
    if (fenced_[index] || (use.releases && !pending.empty()) ||
        ((use.writes || mayHoldWrite_) && std::ranges::any_of(pending, clashes))) {
      const auto isGlobal = [&](int32_t entry) { return entry < 0 || uses_[entry / 2].space == thread::Space::Global; };
      fenced_[index] = true;
      ordersGlobal_[index] = ordersGlobal_[index] || std::any_of(pending.begin(), pending.end(), isGlobal);
      pending.clear();
    }
    if (!use.isWaitedFor) {
      mayHoldWrite_ = mayHoldWrite_ || use.writes;
      pending.insert(std::lower_bound(pending.begin(), pending.end(), 2 * index), 2 * index);
    }
  }

  thread::Program& program_;
  const std::vector<MemoryUse>& uses_;
  ProgramOrder& order_;
  std::vector<bool> fenced_;
  std::vector<bool> ordersGlobal_;
  std::vector<bool> matters_;     // False for reads of what nothing writes.
  std::vector<Pending> looping_;  // By label: what arrives over back edges.
  bool mayHoldWrite_ = false;     // Among the pending uses. If not, a read need not look at them.
};

}  // namespace

void placeBarriers(thread::Program& program, const std::vector<MemoryUse>& uses, ProgramOrder& order) {
  Placer(program, uses, order).run();
}

}  // namespace tk
