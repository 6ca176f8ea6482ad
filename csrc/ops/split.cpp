// split_with_sizes_copy and its out form.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/split_with_sizes_copy_ops.h>
#include <c10/core/WrapDimMinimal.h>
#include <c10/util/strides.h>

#include "engine/tensors/same_kind.h"
#include "layout/bounds.h"
#include "layout/overlap.h"
#include "ops/common/derivatives.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

// A checked split.
struct Cuts {
  const Tensor& self;
  at::IntArrayRef lengths;
  int64_t dim;

  Cuts(const Tensor& self, SymIntArrayRef split_sizes, int64_t given_dim)
      : self(self), lengths(C10_AS_INTARRAYREF_SLOW(split_sizes)) {
    TORCH_CHECK(self.dim() > 0,
                "gemscopy.split_with_sizes_copy: the input needs at least one dimension, but has size []");
    dim = c10::maybe_wrap_dim(given_dim, self.dim());
    TORCH_CHECK(layout::is_partition({lengths.data(), lengths.size()}, self.size(dim)),
                "gemscopy.split_with_sizes_copy: split_sizes must not be negative and must sum to ", self.size(dim),
                ", the size of dim ", dim, ", but got ", lengths);
  }

  // Whether the input and `outs` are contiguous and need no check beyond the first one's, and no resizing.
  bool fit_plainly(TensorList outs) const {
    if (outs.empty() || copy_obstacle(outs[0], self) || outs[0].dtype() != self.dtype()) return false;
    if (!self.is_contiguous() || !SameKindAs(self)(self)) return false;
    const SameKindAs is_same_kind(outs[0]);
    const c10::StorageImpl* const input = &storage_of(self);
    at::DimVector sizes(self.sizes());
    for (size_t i = 0; i < outs.size(); ++i) {
      sizes[dim] = lengths[i];
      if (!is_same_kind(outs[i]) || !outs[i].is_contiguous() || &storage_of(outs[i]) == input) return false;
      if (!std::ranges::equal(outs[i].sizes(), sizes, [](int64_t a, int64_t b) { return a == b; })) return false;
    }
    return true;
  }

  // For `outs` that fit plainly. Declines if they overlap.
  void write_plainly(TensorList outs) const {
    if (self.numel() == 0) return;
    c10::SmallVector<layout::Bytes, 64> written;
    const int64_t rows = c10::multiply_integers(self.sizes().slice(0, dim)), width = self.itemsize();
    const int64_t inner = c10::multiply_integers(self.sizes().slice(dim + 1)), pitch = self.size(dim) * inner;
    uint64_t from = address_to_read(self);
    run_list(self, self, [&](ListBuilder& list) {
      written.reserve(outs.size());
      for (size_t i = 0; i < outs.size(); ++i) {
        const int64_t length = lengths[i] * inner;
        if (length == 0) continue;
        const uint64_t to = address_to_write(outs[i]);
        list.copy_rows(to, from, length, rows, length, pitch);
        written.push_back({to, to + rows * length * width});
        from += length * width;
      }
      if (layout::any_overlap(written, {})) throw Declined{Reason::kOverlap};
    });
  }
};

// Each piece's view. It keeps its own copy of the input's geometry, since an `out` may be the input.
class Pieces {
 public:
  explicit Pieces(const Cuts& cuts)
      : self_(cuts.self), lengths_(cuts.lengths), strides_(self_.strides()), rank_(self_.dim()) {
    geometry_.reserve(count() * (rank_ + 1));
    int64_t start = 0;
    for (const int64_t length : lengths_) {
      geometry_.append(self_.sizes().begin(), self_.sizes().end());
      geometry_[geometry_.size() - rank_ + cuts.dim] = length;
      geometry_.push_back(self_.storage_offset() + (length == 0 ? 0 : start * strides_[cuts.dim]));
      start += length;
    }
  }

  size_t count() const { return lengths_.size(); }

  Operand operator[](size_t i) const {
    const int64_t* piece = geometry_.data() + i * (rank_ + 1);
    return {self_, {piece, piece + rank_}, strides_, piece[rank_]};
  }

  std::vector<Transfer> transfers_to(TensorList outs) const {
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

void check_out_count(TensorList out, size_t count) {
  TORCH_CHECK(out.size() == count, "gemscopy: out must hold ", count, " tensors, but holds ", out.size());
}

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

struct SplitBackward final : Backward<aten::SplitWithSizesBackward0_copy> {
  variable_list apply(variable_list&& grads) override {
    if (std::ranges::none_of(grads, &Tensor::defined)) return variable_list(1);
    std::vector<c10::SymInt> sizes = self_sym_sizes;
    for (size_t i = 0; i < grads.size(); ++i) {
      sizes[c10::maybe_wrap_dim(dim, sizes.size())] = split_sizes[i];
      if (!grads[i].defined()) grads[i] = expanded_zeros(sizes, self_options);
    }
    return {gemscopy::cat(grads, dim)};
  }
};

struct Split {
  using Aten = at::_ops::split_with_sizes_copy;
  static constexpr char kSchema[] = "split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]";
  const Tensor& self;
  Pieces pieces;

  Split(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim)
      : self(self), pieces(Cuts(self, split_sizes, dim)) {}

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

  // aten clones each piece, and a clone that passes through autograd ends at version 0.
  std::vector<Tensor> run_as_aten() const {
    std::vector<Tensor> results = run();
    if (self.is_inference() || c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality)) {
      std::ranges::for_each(results, bump_as_nested_op);
    }
    return results;
  }

  static std::vector<Tensor> derivative(DispatchKeySet keys, const Tensor& self, SymIntArrayRef split_sizes,
                                        int64_t dim) {
    std::vector<Tensor> pieces = below_autograd<Split>(keys, self, split_sizes, dim);
    if (needs_grad(self)) {
      const auto node = backward_of<SplitBackward>(self);
      node->dim = dim;
      node->self_options = self.options();
      node->self_sym_sizes = self.sym_sizes().vec();
      node->split_sizes = split_sizes.vec();
      set_history(pieces, node);
    }
    if (has_tangent(self)) {
      const std::vector<Tensor> tangents = handle<Split>().call(tangent(self), split_sizes, dim);
      for (size_t i = 0; i < pieces.size(); ++i) set_tangent(pieces[i], tangents[i]);
    }
    return pieces;
  }

  // The older vmap has no rule for aten's op.
  static std::vector<Tensor> batched(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim) {
    count_fallback(Reason::kVmap);
    std::vector<Tensor> pieces = self.split_with_sizes_symint(split_sizes, dim);
    for (Tensor& piece : pieces) piece = piece.clone(at::MemoryFormat::Contiguous);
    return pieces;
  }
};

template <Tensor& (*kStore)(Tensor&, const Tensor&)>
void split_then_store(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim, TensorList out) {
  const at::NoGradGuard as_in_eager_mode;
  check_out_count(out, split_sizes.size());
  const std::vector<Tensor> pieces = handle<Split>().call(self, split_sizes, dim);
  for (size_t i = 0; i < out.size(); ++i) {
    Tensor dst = out[i];
    kStore(dst, pieces[i]);
  }
}

// aten has a fused kernel for dense tensors, which bumps no version: FSDP2 depends on that. For the rest it calls copy_
// on each piece.
struct SplitOut {
  using Aten = at::_ops::split_with_sizes_copy_out;
  static constexpr char kSchema[] =
      "split_with_sizes_copy.out(Tensor self, SymInt[] split_sizes, int dim=0, *, Tensor(a!)[] out) -> ()";
  static constexpr char kScriptSchema[] =
      "split_with_sizes_copy._script(Tensor input, SymInt[] split_sizes, int dim=0, *, Tensor[] out) -> ()";
  const Tensor& self;
  Cuts cuts;
  TensorList out;
  bool is_plain, resizes = false, is_fused = false;

  SplitOut(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim, TensorList out)
      : self(self), cuts(self, split_sizes, dim), out(out) {
    check_out_count(out, cuts.lengths.size());
    is_plain = cuts.fit_plainly(out);
    if (is_plain) return;
    const Pieces pieces(cuts);
    for (size_t i = 0; i < out.size(); ++i) {
      check_piece_out(out[i], pieces[i]);
      resizes = resizes || out[i].sizes() != pieces[i].sizes;
    }
  }

  static Obstacle early_obstacle(const Tensor& self, SymIntArrayRef, int64_t dim, TensorList out) {
    if (self.layout() != at::kStrided || self.is_nested() || !self.is_contiguous() || self.numel() == 0) return {};
    return upload_obstacle(out, c10::multiply_integers(self.sizes().slice(0, c10::maybe_wrap_dim(dim, self.dim()))));
  }

  Route route() {
    if (is_plain && self.is_cuda()) {
      is_fused = true;
      return kernel_obstacle(out[0], self);
    }
    const auto any_out = [&](const auto& holds) { return std::ranges::any_of(out, holds); };
    const bool may_fuse = self.is_cuda() && self.is_non_overlapping_and_dense();
    is_fused = may_fuse && std::ranges::all_of(out, &Tensor::is_non_overlapping_and_dense);
    // Torch 2.16 fuses by the order of the strides, and after it has resized.
    if (may_fuse && (is_fused || resizes) && executor_of(self.device()).torch_version >= 216 &&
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
    if (is_plain && !attempt([&] { cuts.write_plainly(out); })) return;
    const Pieces pieces(cuts);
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

  // As aten's, this leaves no history. But a transform would take that for a derivative of zero.
  static void derivative(DispatchKeySet keys, const Tensor& self, SymIntArrayRef split_sizes, int64_t dim,
                         TensorList out) {
    refuse_tangents(self, "split_with_sizes_copy.out");
    refuse_tangents(out, "split_with_sizes_copy.out");
    const auto is_tracked = [](const Tensor& tensor) {
      return needs_grad(tensor) && tensor.key_set().has(c10::DispatchKey::FuncTorchGradWrapper);
    };
    if (is_tracked(self) || std::ranges::any_of(out, is_tracked)) {
      torch::autograd::throw_error_out_requires_grad("split_with_sizes_copy");
    }
    below_autograd<SplitOut>(keys, self, split_sizes, dim, out);
  }

  static constexpr auto& functional = split_then_store<assign_out>;
  // The tracer would drop an op that returns nothing.
  static constexpr auto& traced = split_then_store<gemscopy::lift_fresh_copy_out>;
};

GEMSCOPY_OPS(Split, SplitOut);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

std::vector<Tensor> split_with_sizes_copy(const Tensor& self, at::IntArrayRef split_sizes, int64_t dim) {
  return handle<Split>().call(self, c10::fromIntArrayRefSlow(split_sizes), dim);
}

void split_with_sizes_copy_out(TensorList out, const Tensor& self, at::IntArrayRef split_sizes, int64_t dim) {
  handle<SplitOut>().call(self, c10::fromIntArrayRefSlow(split_sizes), dim, out);
}

}  // namespace gemscopy
