// The public functions that call the ops.
#include <gemscopy/gemscopy.h>

#include "ops/dispatch.h"

namespace gemscopy {

using at::IntArrayRef;
using at::Tensor;
using at::TensorList;

namespace {

// The ops' own checks report negative values, so only those that a SymInt cannot hold are refused here.
c10::SymIntArrayRef symbolic(IntArrayRef values) { return c10::fromIntArrayRefSlow(values); }

}  // namespace

c10::OperatorHandle ops::find_op(std::string_view space, std::string_view name) {
  const size_t dot = name.find('.');
  const std::string qualified = std::string(space) + "::" + std::string(name.substr(0, dot));
  const std::string overload(dot == name.npos ? "" : name.substr(dot + 1));
  return c10::Dispatcher::singleton().findSchemaOrThrow(qualified.c_str(), overload.c_str());
}

Tensor ops::as_strided_copy_symint(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                                   kernel::OptionalSymInt storage_offset) {
  return AsStridedCopy::handle().call(self, size, stride, std::move(storage_offset));
}

std::vector<Tensor> ops::split_symint(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim) {
  return Split::handle().call(self, split_sizes, dim);
}

Tensor as_strided_copy(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                       std::optional<int64_t> storage_offset) {
  return ops::as_strided_copy_symint(self, symbolic(size), symbolic(stride), storage_offset);
}

Tensor& as_strided_copy_out(Tensor& out, const Tensor& self, IntArrayRef size, IntArrayRef stride,
                            std::optional<int64_t> storage_offset) {
  return ops::AsStridedCopyOut::handle().call(self, symbolic(size), symbolic(stride), storage_offset, out);
}

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  return ops::CopyInPlace::handle().call(self, src, non_blocking);
}

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  return ops::Copy::handle().call(self, src, non_blocking);
}

void foreach_copy_(TensorList self, TensorList src, bool non_blocking) {
  ops::ForeachCopy::handle().call(self, src, non_blocking);
}

Tensor clone(const Tensor& self, std::optional<at::MemoryFormat> memory_format) {
  return ops::Clone::handle().call(self, memory_format);
}

Tensor lift_fresh_copy(const Tensor& self) { return ops::LiftFreshCopy::handle().call(self); }

Tensor& lift_fresh_copy_out(Tensor& out, const Tensor& self) { return ops::LiftFreshCopyOut::handle().call(self, out); }

Tensor zero(const Tensor& self) { return ops::Zero::handle().call(self); }

Tensor& zero_out(Tensor& out, const Tensor& self) { return ops::ZeroOut::handle().call(self, out); }

Tensor& zero_(Tensor& self) { return ops::ZeroInPlace::handle().call(self); }

Tensor fill(const Tensor& self, const at::Scalar& value) { return ops::Fill::handle().call(self, value); }

Tensor& fill_(Tensor& self, const at::Scalar& value) { return ops::FillInPlace::handle().call(self, value); }

std::vector<Tensor> split_with_sizes_copy(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  return ops::split_symint(self, symbolic(split_sizes), dim);
}

void split_with_sizes_copy_out(TensorList out, const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  ops::SplitOut::handle().call(self, symbolic(split_sizes), dim, out);
}

Tensor cat(TensorList tensors, int64_t dim) { return ops::Cat::handle().call(tensors, dim); }

Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim) { return ops::CatOut::handle().call(tensors, dim, out); }

Tensor stack(TensorList tensors, int64_t dim) {
  static const auto handle = ops::find_op("gemscopy", "stack").typed<Tensor(TensorList, int64_t)>();
  return handle.call(tensors, dim);
}

}  // namespace gemscopy
