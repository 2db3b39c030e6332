// A program's shared memory, with shadow state that finds accesses that nothing orders.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/execute/cpu_device.h"
#include "compiler/ir/thread.h"

namespace tk::execute {

/// Users cannot reach shared memory, so everything that this finds is a bug in the compiler.
class SharedMemory {
 public:
  /// The address of offset 0.
  static constexpr uint32_t kBase = 1024;
  /// Stands for a reader that differs from every thread.
  static constexpr uint16_t kSeveralThreads = UINT16_MAX;

  struct Access {
    uint32_t address;
    uint32_t size;
    uint32_t position;  ///< Of the instruction.
    uint16_t thread;
  };

  SharedMemory(const RunningProgram& owner, const thread::Program& program, uint32_t granule);
  static uint64_t footprint(uint64_t bytes, uint32_t granule) { return bytes + bytes / granule * sizeof(Shadow); }

  void reset();
  void passBarrier() { ++epoch_; }

  const uint8_t* read(const Access& access);
  uint8_t* write(const Access& access);
  /// From here until `finishCopy`, no thread may touch these bytes.
  void startCopy(const Access& access);
  uint8_t* finishCopy(const Access& access);

 private:
  struct Event {
    uint64_t epoch = 0;  ///< How many barriers came before it.
    uint32_t position = 0;
    uint16_t thread = 0;
    bool isCopying = false;
  };
  struct Shadow {
    Event write;
    Event read;  ///< By kSeveralThreads if the readers since the last barrier differ.
  };

  std::span<Shadow> shadowOf(const Access& access);
  uint8_t* bytesOf(const Access& access) { return bytes_.data() + (access.address - kBase); }
  bool conflicts(const Event& earlier, const Access& access) const {
    return earlier.isCopying || (earlier.epoch == epoch_ && earlier.thread != access.thread);
  }
  [[noreturn]] void failRace(const Access& access, bool writes, const Event& earlier, bool wrote) const;

  const RunningProgram& owner_;
  const thread::Program& program_;
  int granuleBits_;
  std::vector<uint8_t> bytes_;
  std::vector<Shadow> shadow_;
  uint64_t epoch_ = 0;
  uint32_t copies_ = 0;
};

}  // namespace tk::execute
