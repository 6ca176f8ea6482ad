// dispatch/profiling.h in Python.
#pragma once

#include <pybind11/functional.h>
#include <sys/syscall.h>
#include <torch/csrc/jit/python/pybind_utils.h>
#include <unistd.h>

#include "dispatch/profiling.h"

namespace gemscopy::python {

// Never freed, since Python may have gone by then. The GIL guards it.
struct Observers {
  py::object observe;
  py::object set_frame_hook;  // Dynamo's, which would compile the observer. It may be None
};

inline Observers& observers() {
  static auto& only = *new Observers();
  return only;
}

// The observer lets out only what the program's own code has raised inside it, as a signal's handler does. Without us
// that would have come once the op had returned, so it comes then.
inline void raise_later(py::error_already_set& error) {
  const auto raise = [](void* pending) {
    std::unique_ptr<py::error_already_set>(static_cast<py::error_already_set*>(pending))->restore();
    return -1;
  };
  const bool is_main_thread = syscall(SYS_gettid) == getpid();
  auto pending = std::make_unique<py::error_already_set>(error);
  if (is_main_thread && Py_AddPendingCall(raise, pending.get()) == 0) return void(pending.release());
  PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), error.type().ptr());
}

inline void tell_observer(const c10::OperatorHandle& op, const torch::jit::Stack& arguments, const char* reason,
                          bool had_new_pages) {
  const py::gil_scoped_acquire gil;
  const auto [observe, set_frame_hook] = observers();
  const py::object hook = set_frame_hook.is_none() ? py::none() : set_frame_hook(py::none());
  try {
    py::list values;
    for (const c10::IValue& argument : arguments) values.append(torch::jit::toPyObject(argument));
    observe(op.operator_name().name, op.operator_name().overload_name, values, reason, had_new_pages);
  } catch (py::error_already_set& error) {
    raise_later(error);
  }
  if (!hook.is_none()) set_frame_hook(hook);
}

inline void def_profiling(py::module_ m) {
  m.def("observe", [](py::object observe, py::object set_frame_hook) {
    observers() = {std::move(observe), std::move(set_frame_hook)};
    dispatch::observe(tell_observer);
  });
  m.def("stop_observing", [] { dispatch::observe(nullptr); });
  m.def("read_gpu_clock", &dispatch::read_gpu_clock);
  m.def("run_aside", &dispatch::run_aside);
  m.def("start_gpu_clock", &dispatch::start_gpu_clock);
  m.def("stop_gpu_clock", &dispatch::stop_gpu_clock);
}

}  // namespace gemscopy::python
