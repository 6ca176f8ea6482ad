// Converts the plain Python values that the fast calls take. `read` returns false for any other.
#pragma once

#include <torch/csrc/MemoryFormat.h>
#include <torch/csrc/autograd/python_variable.h>

namespace gemscopy::python {

using Ints = c10::SmallVector<int64_t, 8>;
using Tensors = std::vector<at::Tensor>;

// Subclasses other than Parameter may define __torch_function__.
inline bool read(PyObject* object, at::Tensor& value) {
  if (!THPVariable_CheckExact(object)) return false;
  value = THPVariable_Unpack(object);
  return true;
}

inline bool read(PyObject* object, bool& value) {
  value = object == Py_True;
  return PyBool_Check(object);
}

inline bool read(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

inline bool read(PyObject* object, at::Scalar& value) {
  if (int64_t integer = 0; read(object, integer)) {
    value = integer;
    return true;
  }
  if (PyFloat_CheckExact(object)) {
    value = PyFloat_AS_DOUBLE(object);
  } else if (PyBool_Check(object)) {
    value = object == Py_True;
  } else if (PyComplex_CheckExact(object)) {
    value = c10::complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  } else {
    return false;
  }
  return true;
}

inline bool read(PyObject* object, at::MemoryFormat& value) {
  if (!THPMemoryFormat_Check(object)) return false;
  value = reinterpret_cast<THPMemoryFormat*>(object)->memory_format;
  return true;
}

template <class List>
  requires std::same_as<List, Ints> || std::same_as<List, Tensors>
bool read(PyObject* object, List& values) {
  if (!PyList_Check(object) && !PyTuple_Check(object)) return false;
  values.resize(PySequence_Fast_GET_SIZE(object));
  PyObject** item = PySequence_Fast_ITEMS(object);
  return std::ranges::all_of(values, [&](auto& value) { return read(*item++, value); });
}

template <class T>
bool read(PyObject* object, std::optional<T>& value) {
  return object == Py_None || read(object, value.emplace());
}

inline PyObject* to_python(at::Tensor tensor) { return THPVariable_Wrap(std::move(tensor)); }

// A tuple, or None.
inline PyObject* to_python(std::optional<Tensors> tensors) {
  if (!tensors) Py_RETURN_NONE;
  py::tuple tuple(tensors->size());
  for (size_t i = 0; i < tensors->size(); ++i) {
    PyObject* item = to_python(std::move((*tensors)[i]));
    if (item == nullptr) return nullptr;
    PyTuple_SET_ITEM(tuple.ptr(), i, item);
  }
  return tuple.release().ptr();
}

}  // namespace gemscopy::python
