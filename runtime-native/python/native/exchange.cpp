#include "runtime-native/python/native/exchange.h"

#include <nanobind/ndarray.h>

#include <array>

namespace tk::python {

/// DLPackExchangeAPI, which lives as long as the process. Every version starts with the first three members.
struct ExchangeTable {
  uint32_t majorVersion;
  uint32_t minorVersion;
  const ExchangeTable* older;
  std::array<void*, 3> owningFunctions;
  int (*describe)(void* tensor, nb::dlpack::dltensor* result);  ///< May be null.
};

namespace {

/// The types of one byte are left out, since PyTorch describes its int1 to int7 as int8.
std::optional<DType> wideElement(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  struct Row {
    Code code;
    uint8_t bits;
    DType element;
  };
  static constexpr Row kRows[] = {{Code::Float, 32, DType::F32},   {Code::Float, 16, DType::F16},
                                  {Code::Bfloat, 16, DType::BF16}, {Code::Float, 64, DType::F64},
                                  {Code::Int, 32, DType::I32},     {Code::Int, 64, DType::I64},
                                  {Code::Int, 16, DType::I16},     {Code::UInt, 32, DType::U32},
                                  {Code::UInt, 64, DType::U64},    {Code::UInt, 16, DType::U16}};
  for (const Row& row : kRows) {
    if (type == nb::dlpack::dtype{static_cast<uint8_t>(row.code), row.bits, 1}) {
      return row.element;
    }
  }
  return std::nullopt;
}

}  // namespace

const ExchangeTable* exchangeTableOf(nb::handle capsule) {
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) {
    return nullptr;
  }
  const auto* table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (table != nullptr && table->majorVersion != 1) {
    table = table->older;
  }
  return table != nullptr && table->describe != nullptr ? table : nullptr;
}

std::optional<ExchangedTensor> exchange(const ExchangeTable& table, nb::handle tensor) {
  nb::dlpack::dltensor described;
  if (table.describe(tensor.ptr(), &described) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const int32_t place = described.device.device_type;
  return ExchangedTensor{reinterpret_cast<uintptr_t>(described.data) + described.byte_offset,
                         place == nb::device::cuda::value || place == nb::device::rocm::value,
                         wideElement(described.dtype)};
}

}  // namespace tk::python
