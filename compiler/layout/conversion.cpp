#include "compiler/layout/conversion.h"

namespace tk {
namespace {

// Whether each bit that `from` places is placed alike by `to`.
bool staysPut(const Basis& from, const Basis& to) {
  for (size_t bit = 0; bit < from.size(); ++bit) {
    if (from[bit] != 0 && from[bit] != to[bit]) {
      return false;
    }
  }
  return true;
}

}  // namespace

ConversionKind classifyConversion(const Layout& from, const Layout& to) {
  const int choices = std::popcount(registersToThreads(from, to));
  if (!staysPut(from.warps, to.warps) || choices > 1) {
    return ConversionKind::Shared;
  }
  return choices == 0 && staysPut(from.lanes, to.lanes) ? ConversionKind::Rename : ConversionKind::Shuffle;
}

}  // namespace tk
