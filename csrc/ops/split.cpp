// split_with_sizes_copy and its out form.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/split_with_sizes_copy_ops.h>
#include <c10/core/WrapDimMinimal.h>
#include <c10/util/strides.h>
#include <torch/headeronly/version.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/kernels.h"
#include "ops/stand_in.h"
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
  if (out.storage().is_alias_of(piece.base.storage())) {
    at::assert_no_partial_overlap(with_sizes(out, piece.sizes), piece.as_tensor());
  }
}

struct Split {
  using Aten = at::_ops::split_with_sizes_copy;
  const Tensor& self;
  Pieces pieces;

  Split(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim)
      : self(self), pieces(self, split_sizes, dim) {}

  Route route() const { return Route::in_parts_if(is_copied_in_parts(self)); }

  std::vector<Tensor> run() const {
    std::vector<Tensor> results;
    results.reserve(pieces.count());
    for (size_t i = 0; i < pieces.count(); ++i) {
      results.push_back(allocate(pieces[i].sizes, self.scalar_type(), self.device()));
    }
    transfer_disjoint(pieces.transfers_to(results));
    return results;
  }

  std::vector<Tensor> run_as_aten() const {
    std::vector<Tensor> results = run();
    std::ranges::for_each(results, bump_as_nested_op);
    return results;
  }
};

// aten has a fused kernel for dense tensors, which bumps no version: FSDP2 depends on that. For the rest it calls copy_
// on each piece.
struct SplitOut {
  using Aten = at::_ops::split_with_sizes_copy_out;
  const Tensor& self;
  Pieces pieces;
  at::TensorList out;
  bool resizes = false, is_fused = false;

  SplitOut(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim, at::TensorList out)
      : self(self), pieces(self, split_sizes, dim), out(out) {
    check_out_count(out, pieces.count());
    for (size_t i = 0; i < out.size(); ++i) {
      check_piece_out(out[i], pieces[i]);
      resizes = resizes || out[i].sizes() != pieces[i].sizes;
    }
  }

  Route route() {
    const auto any_out = [&](const auto& holds) { return std::ranges::any_of(out, holds); };
    const bool may_fuse = self.is_cuda() && self.is_non_overlapping_and_dense();
    is_fused = may_fuse && std::ranges::all_of(out, &Tensor::is_non_overlapping_and_dense);
    // Torch 2.16 fuses by the order of the strides, and after it has resized.
    if (TORCH_VERSION_MINOR >= 16 && may_fuse && (is_fused || resizes) &&
        (!self.is_contiguous() || any_out([](const Tensor& t) { return !t.is_contiguous(); }))) {
      return Reason::kTorchVersion;
    }
    if ((resizes || !is_fused) && any_out(is_read_only)) return Reason::kInvalid;
    if (resizes && any_out([&](const Tensor& t) { return t.is_alias_of(self); })) return Reason::kInvalid;
    if (!is_fused) return Route::in_parts_if(is_copied_in_parts(self) || any_out(is_copied_in_parts));
    for (const Tensor& piece : out) {
      if (const Obstacle obstacle = kernel_obstacle(piece, self)) return obstacle;
    }
    return {};
  }

  void write(void (*note_resize)(const Tensor&)) const {
    if (!resizes) return transfer_in_order(pieces.transfers_to(out));
    // One tensor may stand twice in `out` and be resized twice, so each piece keeps the view that it was given.
    std::vector<Tensor> targets;
    for (size_t i = 0; i < out.size(); ++i) {
      if (resize_out(out[i], pieces[i].sizes)) note_resize(out[i]);
      targets.push_back(Operand(out[i]).as_tensor());
    }
    transfer_in_order(pieces.transfers_to(targets));
  }

  // As in aten on the CPU, a resized out ends two versions ahead.
  void run() const {
    write([](const Tensor& resized) { resized.unsafeGetTensorImpl()->bump_version(); });
  }

  void run_as_aten() const {
    write(bump_as_nested_op);
    if (!is_fused) std::ranges::for_each(out, bump_as_nested_op);
  }
};

const Served<Split, SplitOut> served;

}  // namespace

std::vector<Tensor> split(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim) {
  return Split(self, split_sizes, dim).run();
}

void split_out(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim, at::TensorList out) {
  SplitOut(self, split_sizes, dim, out).run();
}

}  // namespace gemscopy::ops::kernel
