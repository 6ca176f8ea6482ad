// split_with_sizes_copy and its out form.
#include <ATen/MemoryOverlap.h>
#include <c10/core/WrapDimMinimal.h>
#include <c10/util/strides.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/kernels.h"
#include "ops/transfer.h"
#include "plan/bounds.h"

namespace gemscopy::ops::kernel {
namespace {

// A checked split. It keeps its own copy of the input's geometry, since an `out` may be the input.
class Pieces {
 public:
  Pieces(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim)
      : self_(self), lengths_(C10_AS_INTARRAYREF_SLOW(split_sizes)), strides_(self.strides()), rank_(self.dim()) {
    TORCH_CHECK(rank_ > 0, "gemscopy.split_with_sizes_copy: the input needs at least one dimension, but has size []");
    dim = c10::maybe_wrap_dim(dim, rank_);
    TORCH_CHECK(plan::is_partition({lengths_.data(), lengths_.size()}, self.size(dim)),
                "gemscopy.split_with_sizes_copy: split_sizes must not be negative and must sum to ", self.size(dim),
                ", the size of dim ", dim, ", but got ", lengths_);
    geometry_.reserve(count() * (rank_ + 1));
    int64_t start = 0;
    for (const int64_t length : lengths_) {
      geometry_.append(self.sizes().begin(), self.sizes().end());
      geometry_[geometry_.size() - rank_ + dim] = length;
      geometry_.push_back(self.storage_offset() + (length == 0 ? 0 : start * strides_[dim]));
      start += length;
    }
  }

  size_t count() const { return lengths_.size(); }

  Operand operator[](size_t i) const {
    const int64_t* piece = geometry_.data() + i * (rank_ + 1);
    return {self_, {piece, piece + rank_}, strides_, piece[rank_]};
  }

  std::vector<Transfer> transfers_to(at::TensorList outs) const {
    std::vector<Transfer> transfers;
    transfers.reserve(count());
    for (size_t i = 0; i < count(); ++i) transfers.push_back({outs[i], (*this)[i]});
    return transfers;
  }

 private:
  const Tensor& self_;
  at::IntArrayRef lengths_;
  at::DimVector strides_;
  int64_t rank_;
  c10::SmallVector<int64_t, 32> geometry_;  // each piece's sizes, then its offset
};

// `out` as it is once resized.
Tensor with_sizes(const Tensor& out, at::IntArrayRef sizes) {
  if (out.sizes() == sizes) return out;
  return Operand(out, sizes, c10::contiguous_strides(sizes), out.storage_offset()).as_tensor();
}

void check_piece_out(const Tensor& out, const Operand& piece) {
  TORCH_CHECK(!out.is_conj() && !out.is_neg(), "gemscopy.split_with_sizes_copy: an out of size ", out.sizes(),
              " is a conj or neg view");
  if (is_same_data(out, piece)) return;  // nothing is written, so even a broadcast view will do
  check_out_dtype(out, piece.base.scalar_type());
  check_out(out, piece.sizes, piece.base.device());
  if (out.storage().unsafeGetStorageImpl() == piece.base.storage().unsafeGetStorageImpl()) {
    at::assert_no_partial_overlap(with_sizes(out, piece.sizes), piece.as_tensor());
  }
}

}  // namespace

std::vector<Tensor> split(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim) {
  const Pieces pieces(self, split_sizes, dim);
  std::vector<Tensor> results;
  results.reserve(pieces.count());
  for (size_t i = 0; i < pieces.count(); ++i)
    results.push_back(allocate(pieces[i].sizes, self.scalar_type(), self.device()));
  transfer_disjoint(pieces.transfers_to(results));
  return results;
}

void split_out(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim, at::TensorList out) {
  const Pieces pieces(self, split_sizes, dim);
  check_out_count(out, pieces.count());
  bool resizes = false;
  for (size_t i = 0; i < out.size(); ++i) {
    check_piece_out(out[i], pieces[i]);
    resizes = resizes || out[i].sizes() != pieces[i].sizes;
  }
  if (!resizes) return transfer_in_order(pieces.transfers_to(out));
  // One tensor may stand twice in `out` and be resized twice, so each piece keeps the view that it was given.
  std::vector<Tensor> targets;
  for (size_t i = 0; i < out.size(); ++i) {
    // In aten, a resized out ends two versions ahead.
    if (resize_out(out[i], pieces[i].sizes)) out[i].unsafeGetTensorImpl()->bump_version();
    targets.push_back(Operand(out[i]).as_tensor());
  }
  transfer_in_order(pieces.transfers_to(targets));
}

}  // namespace gemscopy::ops::kernel
