// A program's shared memory, with shadow state that finds accesses that nothing orders.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/execute/cpu_device.h"
#include "compiler/execute/simulator/mbarriers.h"
#include "compiler/ir/thread.h"

namespace tk::execute {

/// Only a Gluon kernel reaches shared memory itself. In any other, all that this finds is a bug in the compiler.
///
/// Within a partition, barriers order accesses. Each partition has its own shadow, and the mbarriers' clocks order its
/// accesses against the others'. In a Gluon cluster, the threads of other blocks are guests, as Mbarriers numbers them,
/// and count as one more partition. The roles that the compiler adds only use channels, and share the first's shadow.
class SharedMemory {
 public:
  /// The address of offset 0.
  static constexpr uint32_t kBase = 1024;

  struct Access {
    uint32_t address;
    uint32_t size;
    uint32_t position;  ///< Of the instruction.
    uint16_t thread;
    bool forOthers = false;  ///< The data is other threads' too, so not even this thread's own order counts.
  };

  SharedMemory(const RunningProgram& owner, const thread::Program& program, uint32_t granule, int lanes);
  static bool hasGuests(const thread::Program& program) { return program.isExplicit && program.clusterBlocks > 1; }
  static size_t partitionsOf(const thread::Program& program) {
    return program.isExplicit ? std::max<size_t>(program.partitions.size(), 1) + (hasGuests(program) ? 1 : 0) : 1;
  }
  static uint64_t footprint(uint64_t bytes, uint32_t granule) { return bytes + bytes / granule * sizeof(Shadow); }

  void reset();
  /// Of the partition with this thread, or of all.
  void passBarrier(std::optional<uint16_t> thread = std::nullopt);

  uint8_t* read(const Access& access);
  uint8_t* write(const Access& access);

  /// From here until `finishCopy`, no thread may touch these bytes.
  void startCopy(const Access& access);
  uint8_t* finishCopy(const Access& access);

  /// After the next barrier, a group matrix instruction may read what `thread` has written so far.
  void publish(uint16_t thread);
  /// From here until `finishGroupRead`, no thread may write these bytes.
  const uint8_t* startGroupRead(const Access& access);
  void finishGroupRead(const Access& access);
  /// The same, once some warp knows that the product of this number has finished.
  void finishProductRead(const Access& access, uint32_t product);

  /// A copy that the current phase of the mbarrier at this offset covers. Mbarriers order it, and barriers do not.
  uint8_t* fill(const Access& access, uint32_t mbarrier, bool byThread);

  Mbarriers mbarriers;

 private:
  struct Event {
    uint32_t epoch = 0;  ///< How many barriers came before it.
    uint32_t position = 0;
    uint32_t time = 0;  ///< Of its warp's clock, in a Gluon kernel.
    uint16_t thread = 0;
    bool bySeveral : 1 = false;
    bool isUnfinished : 1 = false;
    bool byProduct : 1 = false;  ///< In a Gluon kernel. Then `time` numbers that among its warp's.
  };
  struct Shadow {
    Event write;
    Event read;
    uint32_t publications = 0;  ///< How often the writer had published before it wrote.
    uint32_t groupReads = 0;    ///< How many are unfinished.
  };

  std::span<Shadow> locate(const Access& access) { return locate(access, partitions_[access.thread]); }
  std::span<Shadow> locate(const Access& access, size_t partition);
  uint32_t epochOf(const Access& access) const { return epochs_[partitions_[access.thread]]; }
  Event eventOf(const Access& access, bool bySeveral) const;
  /// Against the other partitions. A write supersedes theirs.
  void checkOthers(const Access& access, bool writes, bool byGroup = false);
  void checkPublished(const Access& access, const Shadow& shadow) const;
  /// Also checks the access against copies that complete on an mbarrier.
  std::span<Shadow> shadowOf(const Access& access, bool byGroup = false);
  void checkMbarriers(const Access& access, std::string_view problem);
  std::string actor(uint16_t thread, bool withOthers, uint32_t position) const;
  uint8_t* bytesOf(const Access& access) { return bytes_.data() + (access.address - kBase); }
  /// Whether it is a product that this warp does not know to have finished.
  bool mayRunOn(const Event& earlier, const Access& access) const {
    return earlier.byProduct && earlier.epoch >= firstEpoch_ &&
           Mbarriers::timeOf(mbarriers.clockOf(access.thread / lanes_),
                             mbarriers.productsEntry(earlier.thread / lanes_)) < earlier.time;
  }
  bool conflicts(const Event& earlier, const Access& access) const {
    return earlier.isUnfinished || mayRunOn(earlier, access) ||
           (!earlier.byProduct && earlier.epoch == epochOf(access) &&
            (earlier.thread != access.thread || earlier.bySeveral || access.forOthers));
  }
  void noteWrite(Shadow& shadow, const Access& access) const;
  [[noreturn]] void failRace(const Access& access, bool writes, const Event& earlier, bool wrote,
                             std::string_view cause = {}) const;

  const RunningProgram& owner_;
  const thread::Program& program_;
  int lanes_;
  int granuleBits_;
  std::vector<uint8_t> bytes_;
  std::vector<uint8_t> partitions_;  ///< Of each thread.
  std::vector<uint32_t> epochs_;     ///< Of each partition.
  std::vector<Shadow> shadow_;       ///< By partition and granule.
  uint32_t epoch_ = 0;               ///< The latest.
  uint32_t firstEpoch_ = 0;          ///< Earlier events belong to another program.
  uint32_t copies_ = 0;
  /// For each thread, how often it has published, and how often before the last barrier.
  std::vector<uint32_t> publications_;
  std::vector<uint32_t> publicationsAtBarrier_;
};

}  // namespace tk::execute
