// Labels and branches as LLVM blocks, with a phi wherever a variable may arrive with different values.
#pragma once

#include <string>
#include <vector>

#include "compiler/targets/amd/llvm_writer.h"

namespace tk::amd {

class ControlFlow {
 public:
  explicit ControlFlow(LlvmWriter& out);

  void branch(const thread::Instr& instr);
  void label(const thread::Instr& instr);
  /// False between an unconditional branch and the next label that is branched to.
  bool isReachable() const { return reachable_; }
  /// Ends the function, and returns its body with the phis in place.
  std::string finish();

 private:
  /// Variables that travel as one value. An accumulator is one vector, so that it stays in one run of registers.
  struct Bundle {
    std::vector<thread::Reg> regs;
    Type type;
    uint32_t firstWrite = UINT32_MAX;  ///< A position in the code.
    uint32_t lastRead = 0;
  };

  struct Write {
    uint32_t position;
    size_t bundle;
  };

  struct Phi {
    size_t bundle;
    Value value;
    std::string incoming = {};
  };

  struct Join {
    uint32_t position = 0;
    uint32_t begin = UINT32_MAX;  ///< With `end`, the stretch of code between the label and its branches.
    uint32_t end = 0;
    bool isReached = false;
    size_t offset = 0;  ///< Of its phis in the body.
    std::vector<Phi> phis;
  };

  void findBundles();
  void findJoins();
  void arrive(Join& join);

  LlvmWriter& out_;
  std::vector<Bundle> bundles_;
  std::vector<Write> writes_;  // In order.
  std::vector<Join> joins_;    // By label.
  std::vector<int32_t> placed_;
  bool reachable_ = true;
};

}  // namespace tk::amd
