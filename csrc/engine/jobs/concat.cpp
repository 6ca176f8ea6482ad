#include "engine/jobs/concat.h"

#include "engine/jobs/list.h"
#include "engine/runtime/run.h"
#include "engine/tensors/same_kind.h"

namespace gemscopy::engine {
namespace {

layout::View view_of(const at::Tensor& input) {
  return {address_to_read(input), static_cast<int>(input.itemsize()), input.sizes(), input.strides()};
}

std::optional<layout::Concat> rows_of(const at::Tensor& out, const layout::View& written, int64_t dim,
                                      at::TensorList inputs) {
  if (out.dtype() != inputs[0].dtype() || !out.is_non_overlapping_and_dense()) return std::nullopt;
  std::vector<layout::View> sources;
  for (const at::Tensor& input : inputs) {
    if (input.numel() != 0) sources.push_back(view_of(input));
  }
  return layout::concat_of(written, dim, sources);
}

void add_inputs(ListBuilder list, const at::Tensor& out, const layout::View& written, int64_t dim,
                at::TensorList inputs) {
  const bool is_contiguous = out.is_contiguous();
  const int64_t rows = c10::multiply_integers(out.sizes().slice(0, dim));
  const int64_t inner = c10::multiply_integers(out.sizes().slice(dim + 1)), pitch = out.size(dim) * inner;
  const int64_t step = (is_contiguous ? inner : out.stride(dim)) * written.width;
  uint64_t place = written.address;
  for (const at::Tensor& input : inputs) {
    if (input.numel() == 0) continue;
    const int64_t length = input.sizes()[dim];
    if (is_contiguous && input.is_contiguous()) {
      list.copy_rows(place, address_to_read(input), length * inner, rows, pitch, length * inner);
    } else {
      list.copy({place, written.width, input.sizes(), written.strides}, view_of(input));
    }
    place += length * step;
  }
}

}  // namespace

void run_concat(const at::Tensor& out, int64_t dim, at::TensorList inputs) {
  const layout::View written = Operand(out).to_write();
  const auto as_rows = [&] { return rows_of(out, written, dim, inputs); };
  const auto add_pieces = [&](plan::ListPlanner& list) {
    add_inputs({list, out, inputs[0]}, out, written, dim, inputs);
  };
  const plan::ListJob as_list{std::cref(add_pieces)};
  const int64_t bytes = out.nbytes(), row_bytes = out.size(dim) * out.stride(dim) * written.width;
  run_job(out.device(), plan::ConcatJob{bytes, row_bytes, inputs.size(), std::cref(as_rows), &as_list});
}

}  // namespace gemscopy::engine
