// dispatch/profiling.h in Python.
#pragma once

#include <pybind11/functional.h>
#include <torch/csrc/jit/python/pybind_utils.h>

#include "dispatch/profiling.h"

namespace gemscopy::python {

inline py::object& observer() {
  static auto& only = *new py::object();  // must not be freed after Python has gone
  return only;
}

inline void tell_observer(const c10::OperatorHandle& op, const torch::jit::Stack& arguments, const char* reason) {
  const py::gil_scoped_acquire gil;
  try {
    py::list values;
    for (const c10::IValue& argument : arguments) values.append(torch::jit::toPyObject(argument));
    observer()(op.operator_name().name, op.operator_name().overload_name, values, reason);
  } catch (py::error_already_set& error) {
    // The call has succeeded, so it must not raise. An interrupt comes again once it has returned.
    error.matches(PyExc_KeyboardInterrupt) ? PyErr_SetInterrupt() : error.discard_as_unraisable("gemscopy's profiler");
  }
}

inline void def_profiling(py::module_ m) {
  m.def("observe", [](py::object function) {
    if (!function.is_none()) observer() = function;
    dispatch::observe(function.is_none() ? nullptr : tell_observer);
  });
  m.def("run_aside", &dispatch::run_aside);
  m.def("start_gpu_clock", &dispatch::start_gpu_clock);
  m.def("stop_gpu_clock", &dispatch::stop_gpu_clock);
}

}  // namespace gemscopy::python
