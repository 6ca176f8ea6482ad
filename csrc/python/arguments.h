// Converts the plain Python values that the fast calls take. `read` returns false for any other.
#pragma once

#include <torch/csrc/MemoryFormat.h>
#include <torch/csrc/autograd/python_variable.h>

namespace gemscopy::python {

using Ints = c10::SmallVector<int64_t, 8>;

// Borrows its tensors from the Python objects, which it holds. To own one costs a call into Python, and another to let
// go.
class Tensors {
 public:
  Tensors() = default;
  Tensors(const Tensors&) = delete;
  ~Tensors() { std::ranges::for_each(tensors_, Borrowing::destroyBorrow); }

  bool read(PyObject* sequence) {
    objects_ =
        py::tuple(py::reinterpret_borrow<py::object>(sequence));  // as a tuple, since another thread may change a list
    tensors_.reserve(objects_.size());
    for (const py::handle object : objects_) {
      if (!THPVariable_CheckExact(object.ptr())) return false;
      tensors_.push_back(Borrowing::createBorrow(THPVariable_Unpack(object.ptr())));
    }
    return true;
  }

  operator at::TensorList() const { return tensors_; }

 private:
  using Borrowing = c10::MaybeOwnedTraits<at::Tensor>;

  py::tuple objects_;
  std::vector<at::Tensor> tensors_;
};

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

inline bool is_sequence(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

inline bool read(PyObject* object, Tensors& values) { return is_sequence(object) && values.read(object); }

inline bool read(PyObject* object, Ints& values) {
  if (!is_sequence(object)) return false;
  const py::tuple items(
      py::reinterpret_borrow<py::object>(object));  // without the GIL, another thread may change a list
  values.resize(items.size());
  PyObject** item = PySequence_Fast_ITEMS(items.ptr());
  return std::ranges::all_of(values, [&](auto& value) { return read(*item++, value); });
}

template <class T>
bool read(PyObject* object, std::optional<T>& value) {
  return object == Py_None || read(object, value.emplace());
}

inline PyObject* to_python(at::Tensor tensor) { return THPVariable_Wrap(std::move(tensor)); }

// A tuple, or None.
inline PyObject* to_python(std::optional<std::vector<at::Tensor>> tensors) {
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
