// dispatch/profiling.h in Python.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <sys/syscall.h>
#include <torch/csrc/jit/python/pybind_utils.h>
#include <unistd.h>

#include "dispatch/profiling.h"
#include "python/lines.h"

namespace gemscopy::python {

// Never freed, since Python may have gone by then. The GIL guards it.
struct Observers {
  py::object observe;
  py::object set_frame_hook;  // Dynamo's, which would compile the observer. It may be None
  // Python is told only of the first call of each kind from each line. What it answers is where the repeats count.
  std::unordered_map<size_t, std::pair<py::object, int64_t>> repeats;
};

inline constexpr size_t kMostRepeatedKinds = 1 << 16;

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
  std::optional<size_t> kind = dispatch::kind_of_call(op, arguments);
  const py::gil_scoped_acquire gil;
  if (at::GradMode::is_enabled() && arguments[0].isTensor() && arguments[0].toTensor().requires_grad())
    Lines::only().wake();
  const Origin origin = Lines::only().of_this_call();
  auto& repeats = observers().repeats;
  if (kind) kind = c10::get_hash(*kind, origin.hash(), reinterpret_cast<uintptr_t>(reason), had_new_pages);
  if (const auto known = kind ? repeats.find(*kind) : repeats.end(); known != repeats.end())
    return void(++known->second.second);

  const py::object observe = observers().observe, set_frame_hook = observers().set_frame_hook;
  const py::object hook = set_frame_hook.is_none() ? py::none() : set_frame_hook(py::none());
  try {
    const py::tuple lines = py::make_tuple(origin.own.to_python(), origin.library.to_python(), origin.is_backward);
    py::list values;
    for (const c10::IValue& argument : arguments) values.append(torch::jit::toPyObject(argument));
    const c10::OperatorName& name = op.operator_name();
    const py::object counts = observe(name.name, name.overload_name, values, reason, had_new_pages, lines);
    if (kind && !counts.is_none() && repeats.size() < kMostRepeatedKinds) repeats.try_emplace(*kind, counts, 0);
  } catch (py::error_already_set& error) {
    raise_later(error);
  }
  if (!hook.is_none()) set_frame_hook(hook);
}

inline void def_profiling(py::module_ m) {
  m.def("observe", [](py::object observe, py::object set_frame_hook, std::vector<std::string> framework,
                      std::vector<std::string> libraries) {
    observers().observe = std::move(observe);
    observers().set_frame_hook = std::move(set_frame_hook);
    Lines::only().start(std::move(framework), std::move(libraries));
    dispatch::observe(tell_observer);
  });
  m.def("stop_observing", [] {
    dispatch::observe(nullptr);
    Lines::only().stop();
  });
  m.def("take_repeats", [] {
    py::list taken;
    for (const auto& [kind, repeats] : std::exchange(observers().repeats, {})) taken.append(repeats);
    return taken;
  });
  m.def("read_gpu_clock", &dispatch::read_gpu_clock);
  m.def("run_aside", &dispatch::run_aside);
  m.def("start_gpu_clock", &dispatch::start_gpu_clock);
  m.def("stop_gpu_clock", &dispatch::stop_gpu_clock);
}

}  // namespace gemscopy::python
