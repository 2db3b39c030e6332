#include <nanobind/nanobind.h>

NB_MODULE(_native, module) { module.doc() = "The compiler and the launcher"; }
