#include "ops/operand.h"

namespace gemscopy::ops {
namespace {

plan::View checked_view(const Operand& operand, const void* storage) {
  const plan::View view = operand.at_address(reinterpret_cast<uint64_t>(storage));
  const uint64_t needed = operand.offset * view.width + view.extent();
  const uint64_t held = operand.base.storage().nbytes();
  TORCH_CHECK(storage != nullptr && needed <= held, "gemscopy: a tensor of size ", operand.sizes, " needs ", needed,
              " bytes of storage, but its storage holds ", storage == nullptr ? 0 : held);
  return view;
}

}  // namespace

plan::View Operand::at_address(uint64_t storage_address) const {
  const int width = static_cast<int>(base.itemsize());
  const plan::Surroundings storage{storage_address % plan::kVectorBytes == 0, !is_foreign(base)};
  return {storage_address + offset * width, width, sizes, strides, storage};
}

bool Operand::is_inside_storage() const {
  if (is_empty()) return true;
  const plan::View view = at_address(0);
  return view.address + view.extent() <= base.storage().nbytes();
}

plan::View Operand::to_read() const { return checked_view(*this, base.storage().data()); }

// Asking for mutable data gives a copy-on-write storage its own memory.
plan::View Operand::to_write() const { return checked_view(*this, base.storage().mutable_data()); }

at::Tensor Operand::as_tensor(at::ScalarType same_width_dtype) const {
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(c10::TensorImpl::VIEW, c10::Storage(base.storage()),
                                                         base.key_set(), c10::scalarTypeToTypeMeta(same_width_dtype));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  return tensor;
}

bool is_same_data(const Operand& a, const Operand& b) {
  return a.base.storage().is_alias_of(b.base.storage()) && a.offset == b.offset && a.sizes == b.sizes &&
         a.strides == b.strides && a.base.dtype() == b.base.dtype() && a.base.is_conj() == b.base.is_conj() &&
         a.base.is_neg() == b.base.is_neg();
}

}  // namespace gemscopy::ops
