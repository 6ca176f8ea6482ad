// _chunk_cat, FSDP2's gradient copy-in, under the override alone.
#include <ATen/EmptyTensor.h>
#include <ATen/native/TensorShape.h>
#include <ATen/ops/_chunk_cat_ops.h>

#include "engine/tensors/same_kind.h"
#include "layout/overlap.h"
#include "ops/common/declaration.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLongestGridAxis = 65535;  // aten's kernel fails to launch beyond it

// Pads each tensor with zeros to `chunks` equal chunks along `dim`, and joins the chunks of the same number.
// aten has a fused kernel for contiguous tensors, and for the rest calls copy_ and cat.
struct Chunks {
  TensorList tensors;
  int64_t dim, chunks, slices = 1, columns = 0;
  at::DimVector sizes;
  c10::SmallVector<int64_t, 32> lengths;  // of each tensor's chunks

  Chunks(TensorList tensors, int64_t given_dim, int64_t chunks)
      : tensors(tensors), dim(at::native::preprocess_chunk_cat_inputs(tensors, given_dim, chunks)), chunks(chunks) {}

  // A tensor may be several blocks if it has slices, and casts have smaller tables.
  static Obstacle early_obstacle(TensorList tensors, int64_t dim, int64_t chunks, bool casts = false) {
    return upload_obstacle(tensors, chunks, dim != 0 ? 3 : 1 + casts);
  }

  Route route() {
    if (!std::ranges::all_of(tensors, [](const Tensor& tensor) { return tensor.is_contiguous(); })) {
      return Route::in_parts_if(true);
    }
    if (std::ranges::any_of(tensors, [](const Tensor& tensor) { return tensor.dim() == 0; })) return Reason::kInvalid;
    if (!is_number(tensors[0].scalar_type())) return Reason::kDtype;
    sizes = tensors[0].sizes().slice(0, dim);
    slices = c10::multiply_integers(sizes);
    if (std::max(slices, chunks) > kLongestGridAxis) return Reason::kInvalid;
    if (const Obstacle obstacle = kernel_obstacle(tensors[0], tensors[0])) return obstacle;
    const SameKindAs is_same_kind(tensors[0]);
    lengths.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
      if (!is_same_kind(tensor)) {
        if (const Obstacle obstacle = kernel_obstacle(tensor, tensor)) return obstacle;
        if (!SameKindAs(tensor)(tensor)) return Reason::kForeignMemory;
      }
      const at::IntArrayRef shape = tensor.sizes();
      lengths.push_back(layout::ceil_div(shape[dim], chunks) * c10::multiply_integers(shape.slice(dim + 1)));
      columns += lengths.back();
    }
    sizes.append({chunks, columns});
    return {};
  }

  void write_slices(ListBuilder& list, uint64_t place, int width, const Tensor& tensor, int64_t length) const {
    const int src_width = tensor.itemsize();
    const int64_t total = tensor.numel() / slices, whole = total / length, rest = total % length;
    const int64_t strides[] = {chunks * columns, columns, 1}, src_strides[] = {total, length, 1};
    const auto write_block = [&](bool is_padding, int64_t chunk, int64_t count, int64_t start, int64_t end) {
      if (count == 0 || start == end) return;
      const int64_t block[] = {slices, count, end - start};
      const layout::View dst{place + (chunk * columns + start) * width, width, block, strides};
      if (is_padding) return list.zero(dst);
      list.copy(dst, {address_to_read(tensor) + chunk * length * src_width, src_width, block, src_strides});
    };
    write_block(false, 0, whole, 0, length);
    write_block(false, whole, 1, 0, rest);
    if (rest != 0) write_block(true, whole, 1, rest, length);
    write_block(true, whole + (rest != 0), chunks - whole - (rest != 0), 0, length);
  }

  void write(const Tensor& out) const {
    uint64_t place = Operand(out).to_write().address;
    run_list(out, tensors[0], [&](ListBuilder& list) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        if (slices == 1) {
          list.copy_padded_rows(place, address_to_read(tensors[i]), lengths[i], chunks, columns, tensors[i].numel());
        } else {
          write_slices(list, place, out.itemsize(), tensors[i], lengths[i]);
        }
        place += lengths[i] * out.itemsize();
      }
    });
  }
};

struct ChunkCat : Chunks {
  using Aten = at::_ops::_chunk_cat;
  using Chunks::Chunks;

  Tensor run() const {
    Tensor result = allocate(sizes, tensors[0].scalar_type(), tensors[0].device());
    write(result);
    return result;
  }
};

struct ChunkCatOut : Chunks {
  using Aten = at::_ops::_chunk_cat_out;
  Tensor& out;

  ChunkCatOut(TensorList tensors, int64_t dim, int64_t chunks, Tensor& out) : Chunks(tensors, dim, chunks), out(out) {}

  static bool may_fuse(const Tensor& first, const Tensor& out) {
    const auto from = first.scalar_type(), to = out.scalar_type();
    return (from == to || (from == at::kBFloat16 && to == at::kFloat)) && out.is_non_overlapping_and_dense();
  }

  static Obstacle early_obstacle(TensorList tensors, int64_t dim, int64_t chunks, const Tensor& out) {
    if (tensors.empty() || !may_fuse(tensors[0], out)) return std::nullopt;
    return Chunks::early_obstacle(tensors, dim, chunks, out.dtype() != tensors[0].dtype());
  }

  Route route() {
    if (!may_fuse(tensors[0], out)) return Route::in_parts_if(true);
    if (const Route route = Chunks::route(); route.is_atens()) return route;
    check_out(out, sizes, tensors[0].device());
    const bool resizes = out.sizes() != at::IntArrayRef(sizes);
    if (resizes && is_read_only(out)) return Reason::kInvalid;
    if (!resizes && !out.is_contiguous()) return Reason::kLayout;  // aten ignores its strides
    if (!SameKindAs(out)(out)) return Reason::kForeignMemory;
    for (const Tensor& tensor : tensors) {
      if (&storage_of(out) != &storage_of(tensor)) continue;
      if (resizes || layout::may_overlap(Operand(out).to_read(), Operand(tensor).to_read())) return Reason::kInvalid;
    }
    return kernel_obstacle(out, tensors[0]);
  }

  Tensor& run() const {
    if (resize_out(out, sizes)) bump_as_nested_op(out);
    write(out);
    return out;
  }
};

GEMSCOPY_OPS(ChunkCat, ChunkCatOut);

}  // namespace
}  // namespace gemscopy::ops
