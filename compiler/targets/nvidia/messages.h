// Printing and failed assertions, which are calls into the driver with strings in global memory.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "compiler/targets/nvidia/ptx_writer.h"

namespace tk::nvidia {

class Messages {
 public:
  Messages(PtxWriter& out, const Sources& sources) : out_(out), sources_(sources) {}

  void emitPrint(const thread::Instr& instr);
  void emitTrap(const thread::Instr& instr);
  /// What must come before the kernel.
  std::string definitions() const;

 private:
  /// Opens a block that only the threads under the instruction's guard run.
  void open(const thread::Instr& instr);
  void close();
  void passString(std::string_view parameter, const std::string& text);

  PtxWriter& out_;
  const Sources& sources_;
  std::map<std::string, size_t> strings_;
  bool prints_ = false;
  bool asserts_ = false;
};

}  // namespace tk::nvidia
