// engine/runtime/testing.h in Python, for the tests and the tuner.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "engine/runtime/testing.h"

namespace gemscopy::python {

inline void def_testing(py::module_ m) {
  using engine::LaunchRecord, engine::PlanRecord, engine::Substitute;
  py::class_<LaunchRecord>(m, "Launch")
      .def_readonly("kernel", &LaunchRecord::kernel)
      .def_readonly("programs", &LaunchRecord::programs)
      .def_property_readonly("arguments", [](const LaunchRecord& launch) { return py::bytes(launch.arguments); });
  py::class_<PlanRecord>(m, "Plan")
      .def_readonly("job", &PlanRecord::job)
      .def_readonly("explanation", &PlanRecord::explanation)
      .def_readonly("is_forced", &PlanRecord::is_forced)
      .def_readonly("launches", &PlanRecord::launches);
  py::class_<Substitute>(m, "Substitute")
      .def_readwrite("thresholds", &Substitute::thresholds)
      .def_readwrite("choice", &Substitute::choice)
      .def_readwrite("observer", &Substitute::observer)
      .def_readwrite("is_dry_run", &Substitute::is_dry_run)
      .def_readwrite("saturates_e4m3", &Substitute::saturates_e4m3)
      .def_readwrite("torch_version", &Substitute::torch_version)
      .def_readwrite("interpreter", &Substitute::interpreter)
      .def_readwrite("cpu_as_gpu", &Substitute::cpu_as_gpu)
      .def_readwrite("driver", &Substitute::driver)
      .def_readwrite("stream", &Substitute::stream)
      .def_readwrite("is_on_host", &Substitute::is_on_host)
      .def_readwrite("allocates_pinned", &Substitute::allocates_pinned)
      .def(py::init());
  m.def("substitute", [](const py::kwargs& members) {
    const py::object wanted = py::cast(Substitute());
    for (const auto& [name, value] : members) py::setattr(wanted, name, value);
    torch::wrap_pybind_function(engine::substitute)(members.empty() ? std::nullopt
                                                                    : std::optional(wanted.cast<Substitute>()));
  });
  m.def("choices", &engine::choices);
  m.def("variants", &engine::variants);
  m.def("thresholds", &engine::thresholds_of);
  m.def("size_thresholds", &engine::size_thresholds);
}

}  // namespace gemscopy::python
