// DLPack's C exchange API. It gives a tensor's address, type and place in one call that makes no Python object.
#pragma once

#include <optional>

#include "compiler/ir/dtype.h"
#include "runtime-native/python/native/bindings.h"

namespace tk::python {

struct ExchangedTensor {
  uintptr_t address;
  bool isOnGpu;
  std::optional<DType> element;  ///< Only of the plain integers and floats that are wider than a byte.
};

struct ExchangeTable;

/// Null unless `capsule` is a class's `__dlpack_c_exchange_api__`, in a version that we know.
const ExchangeTable* exchangeTableOf(nb::handle capsule);
/// Nothing for a tensor that DLPack cannot describe.
std::optional<ExchangedTensor> exchange(const ExchangeTable& table, nb::handle tensor);

}  // namespace tk::python
