#include "engine/tensors/operand.h"

namespace gemscopy::engine {
namespace {

// These are inlined, since a list calls them for each of its pieces.
[[gnu::always_inline]] inline layout::View view_in(const void* storage, const Operand& operand) {
  const auto address = reinterpret_cast<uint64_t>(storage);
  const int width = static_cast<int>(operand.base.itemsize());
  const layout::Surroundings surroundings{address % layout::kVectorBytes == 0, !is_foreign(operand.base)};
  return {address + operand.offset * width, width, operand.sizes, operand.strides, surroundings};
}

[[gnu::always_inline]] inline uint64_t needed_bytes(const Operand& operand) {
  const int width = static_cast<int>(operand.base.itemsize());
  return operand.offset * width + layout::View{0, width, operand.sizes, operand.strides}.extent();
}

[[gnu::always_inline]] inline layout::View checked_view(const Operand& operand, const void* storage) {
  const uint64_t needed = needed_bytes(operand), held = storage == nullptr ? 0 : operand.base.storage().nbytes();
  TORCH_CHECK(needed <= held, "gemscopy: a tensor of size ", operand.sizes, " needs ", needed,
              " bytes of storage, but its storage holds ", held);
  return view_in(storage, operand);
}

}  // namespace

bool Operand::is_inside_storage() const { return is_empty() || needed_bytes(*this) <= base.storage().nbytes(); }

layout::View Operand::to_describe() const { return view_in(base.storage().data(), *this); }

layout::View Operand::to_read() const { return checked_view(*this, base.storage().data()); }

// Asking for mutable data gives a copy-on-write storage its own memory.
layout::View Operand::to_write() const { return checked_view(*this, base.storage().mutable_data()); }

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

}  // namespace gemscopy::engine
