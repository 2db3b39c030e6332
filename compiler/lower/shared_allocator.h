// Places buffers in shared memory, in program order, reusing what has been released.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/transforms/insight.h"

namespace tk {

class SharedAllocator {
 public:
  explicit SharedAllocator(int32_t capacity) : capacity_(capacity) {}

  /// Always succeeds; `peak` then says whether everything fitted.
  /// With `wholePatterns`, it starts where the hardware's own swizzle pattern does.
  int32_t allocate(int64_t bytes, bool wholePatterns);
  void release(int32_t offset);

  /// Space for one operation, released on the next call of any kind. Two small ones in a row do not overlap, which
  /// spares the barrier between the reads of one and the writes of the other.
  int32_t scratch(int64_t bytes);
  /// How much scratch an operation that can work in rounds should take.
  int64_t scratchBudget() const;

  bool isEmpty() const { return live_.empty(); }
  int32_t peak() const { return static_cast<int32_t>(peak_); }

  /// What is allocated from here on belongs to the next operation.
  void beginStep(Loc loc) { steps.push_back(loc); }

  std::vector<Loc> steps;
  std::vector<Insight::SharedBlock> blocks;  ///< All that there have been.

 private:
  struct Range {
    int64_t begin = 0;
    int64_t end = 0;
    size_t block = 0;
  };

  Range firstFit(int64_t bytes, int64_t alignment, Range avoid);

  int64_t capacity_;
  int64_t peak_ = 0;
  std::vector<Range> live_;
  Range lastScratch_;
};

}  // namespace tk
