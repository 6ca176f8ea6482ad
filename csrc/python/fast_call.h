// Fast calls for plain arguments. Each returns NotImplemented for anything else, and Python takes over.
#pragma once

#include <ATen/PythonTorchFunctionTLS.h>
#include <torch/csrc/Exceptions.h>

#include "python/arguments.h"

namespace gemscopy::python {

// Reads the arguments as `Args`, and runs `call` on them without the GIL.
template <class... Args, class Call>
PyObject* run(PyObject* const* objects, Py_ssize_t count, const Call& call) {
  HANDLE_TH_ERRORS
  std::tuple<Args...> values;
  const auto read_all = [&](Args&... value) { return (read(*objects++, value) && ...); };
  if (count != sizeof...(Args) || at::impl::torch_function_mode_enabled() || !std::apply(read_all, values)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return to_python([&] {
    const py::gil_scoped_release no_gil;
    return std::apply(call, values);
  }());
  END_HANDLE_TH_ERRORS
}

// Deduces `Args` from the lambda's parameters.
template <class Call, class Result, class... Args>
PyObject* run(PyObject* const* objects, Py_ssize_t count, Result (Call::*)(Args...) const) {
  return run<std::decay_t<Args>...>(objects, count, Call());
}

// A vectorcall function costs a fraction of what pybind11's dispatch does.
template <class Call>
void def_fast(py::module_& module, const char* name, Call) {
  const auto entry =
      +[](PyObject*, PyObject* const* objects, Py_ssize_t count) { return run(objects, count, &Call::operator()); };
  static PyMethodDef method{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry)), METH_FASTCALL,
                            nullptr};
  module.add_object(name, py::reinterpret_steal<py::object>(PyCFunction_New(&method, nullptr)));
}

}  // namespace gemscopy::python
