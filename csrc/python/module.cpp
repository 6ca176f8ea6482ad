// The extension module, gemscopy._C.
#include <gemscopy/gemscopy.h>
#include <pybind11/stl.h>

#include "python/fast_call.h"
#include "python/profiling.h"
#include "python/testing.h"

namespace gemscopy::python {
namespace {

using at::Tensor;
using Names = std::vector<std::string>;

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
    return std::optional<std::vector<Tensor>>();
  });
  def_fast(m, "clone",
           [](Tensor& input, std::optional<at::MemoryFormat> format) { return gemscopy::clone(input, format); });
  def_fast(m, "cat", [](Tensors& tensors, int64_t dim, Out& out) {
    return out ? gemscopy::cat_out(*out, tensors, dim) : gemscopy::cat(tensors, dim);
  });
  def_fast(m, "stack", [](Tensors& tensors, int64_t dim) { return gemscopy::stack(tensors, dim); });
  def_fast(m, "foreach_copy_", [](Tensors& dsts, Tensors& srcs, bool non_blocking) {
    gemscopy::foreach_copy_(dsts, srcs, non_blocking);
    return std::optional<std::vector<Tensor>>();
  });
}

}  // namespace

PYBIND11_MODULE(_C, m, py::mod_gil_not_used()) {
  def_ops(m);
  def_testing(m.def_submodule("testing"));
  def_profiling(m.def_submodule("profiling"));
  m.def("explain", torch::wrap_pybind_function([](py::handle dst, py::handle src) {
          return explain(THPVariable_Unpack(dst.ptr()), THPVariable_Unpack(src.ptr()));
        }));
  m.def("enable", torch::wrap_pybind_function(enable));
  m.def("enable_ops", torch::wrap_pybind_function([](std::optional<Names> only, Names exclude) {
          enable_ops({std::move(only), std::move(exclude)});
        }));
  m.def("enabled_ops", &enabled_ops);
  m.def("current_choice", [] {
    const std::optional<OpChoice> choice = detail::current_choice();
    return choice ? std::optional(std::pair(choice->only, choice->exclude)) : std::nullopt;
  });
  m.def("reset_stats", &reset_stats);
  m.def("disable", &disable);
  m.def("is_enabled", &is_enabled);
  m.def("stats", [] {
    const Stats counts = stats();
    return std::tuple(counts.launches, counts.kernels, counts.fallbacks, calls_by_op());
  });
}

}  // namespace gemscopy::python
