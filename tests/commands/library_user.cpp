// A user of the installed library, for test_installed.py. It prints one line for each thing that it tries.
#include <tilekern/tilekern.h>

#include <functional>
#include <iostream>
#include <thread>

namespace {

constexpr const char* kKernels = R"(import triton, triton.language as tl
@triton.jit
def echo(out, small, big, half, flag, one):
    tl.store(out, small.to(tl.float64))
    tl.store(out + 1, big.to(tl.float64))
    tl.store(out + 2, half.to(tl.float64))
    tl.store(out + 3, tl.where(flag, one, 0).to(tl.float64))
@triton.jit
def increment(values, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + index, tl.load(values + index, mask=index < count) + 1, mask=index < count)
)";

const tilekern::Source kEcho = {kKernels, "kernels.py", "echo", "*fp64:16,i8,u64,fp16,i1,i32:1"};
const tilekern::Source kIncrement = {kKernels, "kernels.py", "increment", "*i32:16,i32", {"BLOCK=64"}, 2};

void attempt(const char* name, const std::function<void()>& work) {
  std::cout << name << ": ";
  try {
    work();
    std::cout << '\n';
  } catch (const tilekern::Error& error) {
    const std::string message = error.what();
    std::cout << error.status << ' ' << message.substr(0, message.find('\n')) << '\n';
  }
}

void tryArguments(tilekern::Device& device) {
  tilekern::Kernel echo = device.load(kEcho);
  auto* out = device.allocate<double>(6, "out");
  attempt("scalars", [&] {
    echo.launch({}, out, -128, uint64_t{1} << 63, 0.25F, true, 1);
    for (const double value : device.read(out, 4)) {
      std::cout << value << ' ';
    }
  });
  attempt("too few", [&] { echo.launch({}, out); });
  attempt("too large", [&] { echo.launch({}, out, 128, 0, 0, true, 1); });
  attempt("negative", [&] { echo.launch({}, out, 0, -1, 0, true, 1); });
  attempt("float", [&] { echo.launch({}, out, 0.5, 0, 0, true, 1); });
  attempt("number", [&] { echo.launch({}, 16, 0, 0, 0, true, 1); });
  attempt("misaligned", [&] { echo.launch({}, out + 1, 0, 0, 0, true, 1); });
  attempt("not one", [&] { echo.launch({}, out, 0, 0, 0, true, 2); });
  attempt("fault", [&] { echo.launch({}, out + 4, 0, 0, 0, true, 1); });
}

void tryCompiling() {
  attempt("compile", [] {
    const tilekern::Code code = tilekern::compile(kIncrement, "sm_80");
    std::cout << code.entry << ' ' << code.threads << ' ' << (code.assembly.find(".target sm_80") != std::string::npos);
  });
  attempt("threads", [] {
    std::string other;
    std::thread worker([&] { other = tilekern::compile(kEcho, "sm_90a").assembly; });
    const std::string own = tilekern::compile(kEcho, "sm_90a").assembly;
    worker.join();
    std::cout << (own == other);
  });
  attempt("syntax", [] { tilekern::compile({"x = (1,\n", "broken.py"}, "sm_80"); });
  attempt("no launch", [] { tilekern::compile({kKernels}, "sm_80"); });
  attempt("no device", [] { tilekern::Device("hip:9"); });
  attempt("null", [] { std::cout << tk_launch(nullptr, nullptr, nullptr, 0); });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  tilekern::Device device(argv[1]);
  attempt("enqueue", [&] {
    int32_t* values = device.upload(std::vector<int32_t>(100, 41));
    device.load(kIncrement).enqueue(nullptr, {2}, values, 100);
    std::cout << device.name() << ' ' << device.read(values, 100).back();
  });
  tryArguments(device);
  tryCompiling();
}
