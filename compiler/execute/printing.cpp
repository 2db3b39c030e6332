// What kernels print on the CPU devices.
#include <array>
#include <bit>
#include <cstdio>
#include <utility>

#include "compiler/execute/cpu_device.h"

namespace tk::execute {
namespace {

/// A GPU too drops what overflows its buffer.
constexpr size_t kMostPrinted = size_t{16} << 20;

/// `specifier` is one that the frontend writes: "%4u", "%lli", "%08x", "%f".
std::string formatValue(const std::string& specifier, Bits value) {
  std::array<char, 400> text{};
  if (specifier.back() == 'f') {
    std::snprintf(text.data(), text.size(), specifier.c_str(), std::bit_cast<double>(value));
  } else if (specifier.find("ll") != std::string::npos) {
    std::snprintf(text.data(), text.size(), specifier.c_str(), static_cast<unsigned long long>(value));
  } else {
    std::snprintf(text.data(), text.size(), specifier.c_str(), static_cast<unsigned>(value));
  }
  return text.data();
}

}  // namespace

void CpuDevice::print(std::string_view format, std::span<const Bits> values) {
  if (printed_.size() >= kMostPrinted) {
    return;
  }
  for (size_t start = format.find('%'); start != std::string_view::npos; start = format.find('%')) {
    const size_t end = format.find_first_of("%uixf", start + 1) + 1;
    printed_ += format.substr(0, start);
    if (format[end - 1] == '%') {
      printed_ += '%';
    } else {
      printed_ += formatValue(std::string(format.substr(start, end - start)), values.front());
      values = values.subspan(1);
    }
    format.remove_prefix(end);
  }
  printed_ += format;
  printed_ += printed_.size() >= kMostPrinted ? "(further output is dropped)\n" : "";
}

std::string CpuDevice::takePrinted() { return std::exchange(printed_, {}); }

}  // namespace tk::execute
