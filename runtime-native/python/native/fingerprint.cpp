#include "runtime-native/python/native/fingerprint.h"

namespace tk::python {

nb::handle& constexprClass() {
  static nb::handle type;
  return type;
}

void Fingerprint::add(nb::handle value, int depth) {
  // It ends the walk of a container that holds itself.
  constexpr int kMaxDepth = 12;
  PyObject* raw = value.ptr();
  if (PyLong_CheckExact(raw)) {
    int overflow = 0;
    addWord('i', PyLong_AsLongLongAndOverflow(raw, &overflow));
    if (overflow != 0) {
      addObject(value);
    }
  } else if (raw == Py_None || raw == Py_True || raw == Py_False || raw == Py_Ellipsis) {
    addWord('o', raw);
  } else if (PyFloat_CheckExact(raw)) {
    addWord('f', PyFloat_AsDouble(raw));
  } else if (PyUnicode_CheckExact(raw)) {
    const std::string_view text = textOf(value);
    addWord('s', static_cast<uint32_t>(text.size()));
    bytes += text;
  } else if (value.type().is(constexprClass())) {
    add(nb::getattr(value, "value"), depth + 1);
  } else if (depth > kMaxDepth || !addItems(value, depth)) {
    addObject(value);
  }
}

bool Fingerprint::addItems(nb::handle value, int depth) {
  PyObject* raw = value.ptr();
  const bool isTuple = PyTuple_Check(raw);
  const bool isDict = !isTuple && PyDict_Check(raw);
  if (!isTuple && !isDict && !PyList_Check(raw) && !PyAnySet_Check(raw)) {
    return false;
  }
  canChange = canChange || !isTuple;
  bytes += '(';
  if (!PyTuple_CheckExact(raw)) {
    addObject(value.type());
  }
  // The copy stays whole if comparing an item changes the container.
  const nb::object items = isDict ? owned(PyDict_Items(raw)) : owned(PySequence_Tuple(raw));
  for (const nb::handle item : items) {
    add(item, depth + 1);
  }
  bytes += ')';
  return true;
}

void Fingerprint::addObject(nb::handle value) {
  // The type is part of the key, since members of two IntEnums can be equal.
  const nb::tuple key = nb::make_tuple(value.type(), value);
  PyObject* first = PyDict_GetItemWithError(constants_.ptr(), key.ptr());
  if (first == nullptr) {
    // What cannot be hashed or compared is known by its address alone.
    const bool isHashable = PyErr_Occurred() == nullptr;
    if (!isHashable && PyErr_ExceptionMatches(PyExc_Exception) == 0) {
      throw nb::python_error();
    }
    PyErr_Clear();
    first = value.ptr();
    constants_[isHashable ? nb::object(key) : owned(PyLong_FromVoidPtr(first))] = value;
  }
  addWord('o', first);
}

bool readsHold(nb::handle reads, nb::handle constants) {
  enum Field : uint8_t { Owner, Name, Value, Bytes, CanChange };
  for (Py_ssize_t i = 0, count = PyList_Size(reads.ptr()); i < count; ++i) {
    PyObject* read = PyList_GetItem(reads.ptr(), i);
    PyObject* owner = PyTuple_GetItem(read, Owner);
    PyObject* name = PyTuple_GetItem(read, Name);
    nb::object now = PyDict_CheckExact(owner) ? nb::borrow(PyDict_GetItemWithError(owner, name))
                                              : nb::steal(PyObject_GetAttr(owner, name));
    if (!now) {
      if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) {
        throw nb::python_error();
      }
      PyErr_Clear();
      now = nb::ellipsis();
    }
    if (now.ptr() == PyTuple_GetItem(read, Value) && PyTuple_GetItem(read, CanChange) == Py_False) {
      continue;
    }
    Fingerprint fingerprint(constants);
    fingerprint.add(now);
    const auto before = nb::borrow<nb::bytes>(PyTuple_GetItem(read, Bytes));
    if (fingerprint.bytes != std::string_view(before.c_str(), before.size())) {
      return false;
    }
  }
  return true;
}

}  // namespace tk::python
