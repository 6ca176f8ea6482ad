// engine/seam.h in Python, for the tests and the tuner.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/operators.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "engine/seam.h"

namespace gemscopy::python {

inline void def_seam(py::module_ m) {
  using engine::HeldPlan;
  using namespace pybind11::literals;
  const auto launches = [](const HeldPlan& plan) {
    py::list list;
    for (const auto& [kernel, programs, arguments] : plan.launches()) {
      list.append(py::make_tuple(kernel, programs, py::bytes(arguments)));
    }
    return list;
  };
  py::class_<HeldPlan>(m, "Plan")
      .def_property_readonly("launches", launches)
      .def("run", &HeldPlan::run)
      .def("__str__", &HeldPlan::describe)
      .def(py::self == py::self);
  m.def("plan", torch::wrap_pybind_function(engine::plan_of), "dst"_a, "src"_a, "choice"_a = py::none(),
        "thresholds"_a = py::dict());
  m.def("choices", &engine::choices);
  m.def("thresholds", &engine::thresholds_of);
  m.def("restore", [] { engine::substitute(std::nullopt); });
  m.def("substitute",
        torch::wrap_pybind_function([](std::function<void(const HeldPlan&)> interpreter, std::optional<int> cpu_as_gpu,
                                       std::string driver, uint64_t stream, std::function<bool(uint64_t)> is_on_host,
                                       std::function<bool()> allocates_pinned, std::optional<bool> saturates_e4m3,
                                       engine::NamedThresholds thresholds) {
          engine::substitute({{std::move(interpreter), cpu_as_gpu, std::move(driver), stream, std::move(is_on_host),
                               std::move(allocates_pinned), saturates_e4m3, std::move(thresholds)}});
        }),
        "interpreter"_a = py::none(), "cpu_as_gpu"_a = py::none(), "driver"_a = engine::Substitute().driver,
        "stream"_a = 0, "is_on_host"_a = py::none(), "allocates_pinned"_a = py::none(), "saturates_e4m3"_a = py::none(),
        "thresholds"_a = py::dict());
}

}  // namespace gemscopy::python
