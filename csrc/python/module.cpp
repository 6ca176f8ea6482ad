// Fast calls for plain arguments. Each returns NotImplemented for anything else, and Python takes over.
#include <ATen/PythonTorchFunctionTLS.h>
#include <gemscopy/gemscopy.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include "ops/test_hooks.h"
#include "python/arguments.h"

namespace gemscopy::python {
namespace {

using at::Tensor;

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

void def_ops(py::module_& m) {
  using Out = std::optional<Tensor>;
  def_fast(m, "copy_",
           [](Tensor& dst, Tensor& src, bool non_blocking) { return gemscopy::copy_(dst, src, non_blocking); });
  def_fast(m, "as_strided_copy", [](Tensor& input, Ints& size, Ints& stride, std::optional<int64_t> offset, Out& out) {
    return out ? gemscopy::as_strided_copy_out(*out, input, size, stride, offset)
               : gemscopy::as_strided_copy(input, size, stride, offset);
  });
  def_fast(m, "lift_fresh_copy", [](Tensor& input, Out& out) {
    return out ? gemscopy::lift_fresh_copy_out(*out, input) : gemscopy::lift_fresh_copy(input);
  });
  def_fast(m, "zero",
           [](Tensor& input, Out& out) { return out ? gemscopy::zero_out(*out, input) : gemscopy::zero(input); });
  def_fast(m, "zero_", [](Tensor& input) { return gemscopy::zero_(input); });
  def_fast(m, "fill_", [](Tensor& input, at::Scalar& value) { return gemscopy::fill_(input, value); });
  def_fast(m, "split_with_sizes_copy", [](Tensor& input, Ints& sizes, int64_t dim, std::optional<Tensors>& out) {
    if (!out) return std::optional(gemscopy::split_with_sizes_copy(input, sizes, dim));
    gemscopy::split_with_sizes_copy_out(*out, input, sizes, dim);
    return std::optional<Tensors>();
  });
  def_fast(m, "clone",
           [](Tensor& input, std::optional<at::MemoryFormat> format) { return gemscopy::clone(input, format); });
  def_fast(m, "cat", [](Tensors& tensors, int64_t dim, Out& out) {
    return out ? gemscopy::cat_out(*out, tensors, dim) : gemscopy::cat(tensors, dim);
  });
  def_fast(m, "stack", [](Tensors& tensors, int64_t dim) { return gemscopy::stack(tensors, dim); });
  def_fast(m, "foreach_copy_", [](Tensors& dsts, Tensors& srcs, bool non_blocking) {
    gemscopy::foreach_copy_(dsts, srcs, non_blocking);
    return std::optional<Tensors>();
  });
}

void def_test_hooks(py::module_& m) {
  m.def("set_interpreter", [](std::optional<py::function> interpret) {
    ops::test_hooks.interpreter = nullptr;
    if (!interpret) return;
    ops::test_hooks.interpreter = [interpret = *interpret](const plan::Launch& launch) {
      const py::gil_scoped_acquire gil;
      const auto* bytes = reinterpret_cast<const char*>(launch.arguments.data());
      interpret(launch.variant.name, launch.programs, py::bytes(bytes, launch.arguments.size_bytes()));
    };
  });
  m.def("set_cpu_as_gpu", [](std::optional<int> ordinal) { ops::test_hooks.cpu_as_gpu = ordinal; });
  m.def("set_size_scale", [](int scale) { ops::test_hooks.size_scale = scale; });
  m.def("set_saturate", [](std::optional<bool> saturate) { ops::test_hooks.saturate = saturate; });
}

}  // namespace

PYBIND11_MODULE(_C, m) {
  def_ops(m);
  def_test_hooks(m);
  m.def("explain", torch::wrap_pybind_function([](py::handle dst, py::handle src) {
          return explain(THPVariable_Unpack(dst.ptr()), THPVariable_Unpack(src.ptr()));
        }));
  m.def("enable", &enable);
  m.def("disable", &disable);
  m.def("is_enabled", &is_enabled);
  m.def("stats", [] {
    const Stats counts = stats();
    return std::tuple(counts.launches, counts.kernels, counts.fallbacks);
  });
}

}  // namespace gemscopy::python
