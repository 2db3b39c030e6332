#include "compiler/targets/nvidia/messages.h"

#include <algorithm>

namespace tk::nvidia {

void Messages::open(const thread::Instr& instr) {
  out_.body += "\t{\n";
  if (instr.guard != thread::Reg::None) {
    const Operand guard = out_.inRegister(instr.guard);
    out_.line("@!", guard, " bra silent$");
  }
  out_.line(".reg .b64 address$");
}

void Messages::close() { out_.body += "silent$:\n\t}\n"; }

void Messages::passString(std::string_view parameter, const std::string& text) {
  out_.line("cvta.global.u64 address$, string$", strings_.emplace(text, strings_.size()).first->second);
  out_.line(".param .b64 ", parameter);
  out_.line("st.param.b64 [", parameter, "], address$");
}

// vprintf takes its values in a buffer, each aligned to its size.
void Messages::emitPrint(const thread::Instr& instr) {
  prints_ = true;
  const std::span<const thread::Reg> regs = out_.program.operands(instr);
  const std::vector<Operand> values = out_.inRegisters(regs);
  open(instr);
  out_.line(".local .align 8 .b8 buffer$[", 8 * std::max<size_t>(regs.size(), 1), ']');
  int offset = 0;
  for (size_t i = 0; i < regs.size(); ++i) {
    const int bytes = out_.program[regs[i]].width / 8;
    offset = (offset + bytes - 1) / bytes * bytes;
    out_.line("st.local.b", 8 * bytes, " [buffer$+", offset, "], ", values[i]);
    offset += bytes;
  }
  passString("format$", out_.program.strings[instr.index]);
  out_.line("cvta.local.u64 address$, buffer$");
  out_.line(".param .b64 values$");
  out_.line("st.param.b64 [values$], address$");
  out_.line(".param .b32 result$");
  out_.line("call (result$), vprintf, (format$, values$)");
  close();
}

void Messages::emitTrap(const thread::Instr& instr) {
  asserts_ = true;
  const bool located = instr.loc.known() && instr.loc.file < sources_.size();
  open(instr);
  passString("message$", out_.program.strings[instr.index]);
  passString("file$", located ? sources_[instr.loc.file].name : "");
  out_.line(".param .b32 line$");
  out_.line("st.param.b32 [line$], ", instr.loc.line);
  passString("kernel$", out_.program.name);
  out_.line(".param .b64 character$");
  out_.line("st.param.b64 [character$], 1");
  out_.line("call __assertfail, (message$, file$, line$, kernel$, character$)");
  close();
}

std::string Messages::definitions() const {
  std::string text =
      prints_ ? ".extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);\n" : "";
  if (asserts_) {
    text +=
        ".extern .func __assertfail(.param .b64 message, .param .b64 file, .param .b32 line, .param .b64 kernel, "
        ".param .b64 character);\n";
  }
  for (const auto& [string, number] : strings_) {
    append(text, ".global .align 1 .b8 string$", number, '[', string.size() + 1, "] = {");
    for (const char letter : string) {
      append(text, static_cast<int>(static_cast<unsigned char>(letter)), ", ");
    }
    text += "0};\n";
  }
  return text.empty() ? text : text + '\n';
}

}  // namespace tk::nvidia
