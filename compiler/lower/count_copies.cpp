#include "compiler/lower/count_copies.h"

#include <algorithm>
#include <array>
#include <vector>

namespace tk::thread {
namespace {

// Entry n is a lower bound on the copies that have started since the commit before the latest n. To wait for more than
// is needed is always right, so a wait for older groups takes the last entry, and a copy with a guard is not counted.
using Counts = std::array<int32_t, 16>;

// Returns whether `into` fell.
bool merge(Counts& into, const Counts& other) {
  const Counts before = into;
  std::ranges::transform(into, other, into.begin(), [](int32_t a, int32_t b) { return std::min(a, b); });
  return into != before;
}

}  // namespace

void countCopiesInWaits(Program& program, int32_t mostCounted) {
  Counts unbounded;
  unbounded.fill(mostCounted);
  std::vector<Counts> atLabels(program.labelCount, unbounded);
  const auto sweep = [&](bool rewrites) {
    bool fell = false;
    Counts counts = unbounded;
    for (Instr& instr : program.code) {
      if (instr.code == Opcode::CopyStart && instr.guard == Reg::None) {
        std::ranges::for_each(counts, [&](int32_t& count) { count = std::min(count + 1, mostCounted); });
      } else if (instr.code == Opcode::CopyCommit) {
        std::shift_right(counts.begin(), counts.end(), 1);
        counts[0] = 0;
      } else if (instr.code == Opcode::CopyWait && rewrites) {
        instr.index = counts[std::min<size_t>(instr.index, counts.size() - 1)];
      } else if (instr.code == Opcode::Label) {
        merge(counts, atLabels[instr.index]);
      } else if (instr.code == Opcode::Branch) {
        fell = merge(atLabels[instr.index], counts) || fell;
        counts = instr.guard == Reg::None ? unbounded : counts;
      }
    }
    return fell;
  };
  while (sweep(false)) {
  }
  sweep(true);
}

}  // namespace tk::thread
