// The ops that copy whole tensors or one view.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_to_copy_ops.h>
#include <ATen/ops/clone_ops.h>
#include <ATen/ops/copy_ops.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/kernels.h"
#include "ops/stand_in.h"
#include "ops/transfer.h"
#include "plan/bounds.h"

namespace gemscopy::ops::kernel {
namespace {

using Format = std::optional<at::MemoryFormat>;

struct CopyInPlace {
  using Aten = at::_ops::copy_;
  Tensor& self;
  const Tensor& src;
  bool non_blocking;

  CopyInPlace(Tensor& self, const Tensor& src, bool non_blocking) : self(self), src(src), non_blocking(non_blocking) {
    check_copy(self, src);
  }

  Route route() const { return copy_kernel_obstacle(self, src); }

  Tensor& run() const {
    transfer(self, src, non_blocking);
    return self;
  }
};

// aten's kernel only allocates and calls copy_, so standing in for it saves host time alone.
struct Clone {
  using Aten = at::_ops::clone;
  const Tensor& self;
  at::MemoryFormat format;
  at::ScalarType dtype;

  Clone(const Tensor& self, Format format)
      : self(self), format(format.value_or(at::MemoryFormat::Preserve)), dtype(self.scalar_type()) {}

  Route route() const {
    const bool has_format = format == at::MemoryFormat::Preserve || format == at::MemoryFormat::Contiguous ||
                            self.dim() == (format == at::MemoryFormat::ChannelsLast ? 4 : 5);
    return has_format ? Route::in_parts_if(is_copied_in_parts(self)) : Reason::kInvalid;
  }

  Tensor run() const {
    Tensor result = allocate_like(self, format, dtype);
    transfer(result, self);
    return result;
  }

  Tensor run_as_aten() const {
    Tensor result = run();
    bump_as_nested_op(result);
    return result;
  }
};

struct ToCopy : Clone {
  using Aten = at::_ops::_to_copy;
  bool only_casts;

  ToCopy(const Tensor& self, std::optional<at::ScalarType> new_dtype, std::optional<at::Layout> layout,
         std::optional<at::Device> device, std::optional<bool> pin_memory, bool /*non_blocking*/, Format format)
      : Clone(self, format),
        only_casts(device.value_or(self.device()) == self.device() && layout.value_or(at::kStrided) == at::kStrided &&
                   !pin_memory.value_or(false)) {
    dtype = new_dtype.value_or(dtype);
  }

  Route route() const {
    return only_casts && casting_between(self.scalar_type(), dtype) ? Clone::route() : Route::in_parts_if(true);
  }
};

const Served<CopyInPlace, Clone, ToCopy> served;

Tensor compact_copy(const Operand& src) {
  Tensor result = allocate(src.sizes, src.base.scalar_type(), src.base.device());
  transfer(result, src);
  return result;
}

Tensor& copy_to_out(const Operand& src, Tensor& out) {
  check_out_dtype(out, src.base.scalar_type());
  check_out(out, src.sizes, src.base.device());
  resize_out(out, src.sizes);
  transfer(out, src);
  return out;
}

// As in aten, the strides of a conj or neg input address its resolved, compact clone.
Tensor resolved(const Tensor& self) { return self.is_conj() || self.is_neg() ? Clone(self, std::nullopt).run() : self; }

Operand strided_view(const Tensor& self, c10::SymIntArrayRef sym_size, c10::SymIntArrayRef sym_stride,
                     const OptionalSymInt& sym_offset) {
  const at::IntArrayRef size = C10_AS_INTARRAYREF_SLOW(sym_size), stride = C10_AS_INTARRAYREF_SLOW(sym_stride);
  const int64_t offset = sym_offset ? sym_offset->expect_int() : self.storage_offset();
  const char* fault = plan::view_fault({size.data(), size.size()}, {stride.data(), stride.size()}, offset,
                                       self.itemsize(), self.storage().nbytes());
  TORCH_CHECK(fault == nullptr, "gemscopy.as_strided_copy: size ", size, ", stride ", stride, " and storage_offset ",
              offset, " ", fault, " (the storage holds ", self.storage().nbytes() / self.itemsize(), " elements)");
  return {self, size, stride, offset};
}

}  // namespace

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  if (self._is_zerotensor() || src._is_zerotensor()) {
    const Fallback fallback(Reason::kTensorKind);
    return self.copy_(src, non_blocking);
  }
  return CopyInPlace(self, src, non_blocking).run();
}

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  check_broadcast(self, src);
  Tensor result;
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes) {
    result = allocate_like(self, at::MemoryFormat::Preserve);
  } else {
    // The result is the same view of a copy of the whole storage.
    const int64_t length = self.storage().nbytes() / self.itemsize();
    const Tensor storage = allocate({length}, self.scalar_type(), self.device());
    if (!self.is_non_overlapping_and_dense() || self.numel() != length) transfer(storage, {self, {length}, {1}, 0});
    result = Operand(storage, self.sizes(), self.strides(), length == 0 ? 0 : self.storage_offset()).as_tensor();
  }
  transfer(result, src, non_blocking);
  return result;
}

Tensor clone(const Tensor& self, Format memory_format) { return Clone(self, memory_format).run(); }

Tensor lift_fresh_copy(const Tensor& self) { return compact_copy(self); }

Tensor& lift_fresh_copy_out(const Tensor& self, Tensor& out) { return copy_to_out(self, out); }

Tensor as_strided_copy(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                       OptionalSymInt offset) {
  return compact_copy(strided_view(resolved(self), size, stride, offset));
}

Tensor& as_strided_copy_out(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                            OptionalSymInt offset, Tensor& out) {
  // A C++ caller may pass out's own sizes or strides, which a resize would overwrite.
  const c10::SymDimVector own_size(size), own_stride(stride);
  return copy_to_out(strided_view(resolved(self), own_size, own_stride, offset), out);
}

}  // namespace gemscopy::ops::kernel
