#include "compiler/targets/nvidia/libdevice.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace tk {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

LibdeviceFunction lookUp(std::string_view symbol) {
  return findLibdeviceFunction(symbol).value_or(LibdeviceFunction{});
}

TEST_CASE("signatures come from the LLVM types") {
  CHECK(lookUp("__nv_scalbnf").parameters == "f32,i32");
  CHECK(lookUp("__nv_scalbnf").result == "f32");
  CHECK(lookUp("__nv_sincos").parameters == "f64,ptr,ptr");
  CHECK(lookUp("__nv_sincos").result == "void");
}

TEST_CASE("only public functions are found") {
  CHECK_FALSE(findLibdeviceFunction("").has_value());
  CHECK_FALSE(findLibdeviceFunction("__nv_zzz").has_value());
  CHECK_FALSE(findLibdeviceFunction("__internal_accurate_pow").has_value());
}

TEST_CASE("float32 denormals are flushed, as in Triton") { CHECK(holds(lookUp("__nv_floorf").ptx, ".ftz.")); }

TEST_CASE("a helper's table comes before the helper") {
  const LibdeviceFunction sine = lookUp("__nv_sin");
  const auto position = [&](std::string_view symbol) {
    return std::ranges::find(sine.needs, symbol, &LibdeviceDefinition::symbol) - sine.needs.begin();
  };
  CHECK(position("__cudart_i2opi_d") < position("__internal_trig_reduction_slowpathd"));
  CHECK(position("__internal_trig_reduction_slowpathd") < std::ssize(sine.needs));
}

TEST_CASE("every listed symbol has one whole definition") {
  CHECK(libdeviceSymbols().size() > 300);
  for (std::string_view symbol : libdeviceSymbols()) {
    const std::string_view ptx = lookUp(symbol).ptx;
    CHECK(ptx.starts_with(".func"));
    CHECK(ptx.ends_with("\n}\n"));
    CHECK(ptx.rfind(".func") == 0);
  }
}

}  // namespace
}  // namespace tk
