// The AMD code generator module: all that it exports, natively and as WebAssembly. See docs/code-generator.md.
#pragma once

#include <cstddef>

extern "C" {

// These two return whether they succeeded. The calling thread's output is then the result, or else the reason.
// `chip` is a name such as "gfx942". The input need not end in a zero.

/// From LLVM IR text to AMDGCN assembly. In WebAssembly a fatal error traps: the output can still be read, and the
/// instance must then be dropped.
bool tkCodegenCompile(const char* chip, const char* ir, size_t size);
/// From AMDGCN assembly to a code object that HIP can load. Not in WebAssembly.
bool tkCodegenLink(const char* chip, const char* assembly, size_t size);

/// Valid until the thread's next call of the functions above.
const char* tkCodegenOutput();
size_t tkCodegenOutputSize();
/// "LLVM 19.1.7"
const char* tkCodegenVersion();
}
