// Compiles a kernel while the program runs, on the first GPU or else on the CPU. An argument names another device.
#include <tilekern/tilekern.h>

#include <iostream>
#include <numeric>
#include <vector>

constexpr const char* kKernel = R"(
import triton
import triton.language as tl

@triton.jit
def row_sums(matrix, sums, columns, scale, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    values = tl.load(matrix + row * columns + column, mask=column < columns, other=0.0)
    tl.store(sums + row, scale * tl.sum(values))
)";

int main(int argc, char** argv) try {
  constexpr int kRows = 4;
  constexpr int kColumns = 100;
  std::vector<float> matrix(kRows * kColumns);
  std::iota(matrix.begin(), matrix.end(), 0.0F);

  tilekern::Device device(argc > 1 ? argv[1] : "auto");
  tilekern::Source source = {kKernel};
  source.signature = "*fp32:16,*fp32:16,i32,fp32";
  source.constants = {"BLOCK=128"};
  tilekern::Kernel kernel = device.load(source);

  float* sums = device.allocate<float>(kRows, "sums");
  kernel.launch({kRows}, device.upload(matrix, "matrix"), sums, kColumns, 0.5);

  std::cout << device.name() << ':';
  for (const float sum : device.read(sums, kRows)) {
    std::cout << ' ' << sum;
  }
  std::cout << '\n';
} catch (const tilekern::Error& error) {
  std::cerr << error.what();
  return error.status;
}
