#include "engine/join.h"

#include "engine/alike.h"
#include "engine/list.h"

namespace gemscopy::engine {
namespace {

layout::View view_of(const at::Tensor& input) {
  return {address_to_read(input), static_cast<int>(input.itemsize()), input.sizes(), input.strides()};
}

std::optional<layout::Join> as_interleaving(const at::Tensor& out, const layout::View& written, int64_t dim,
                                            at::TensorList inputs, const plan::Thresholds& tuned) {
  if (out.dtype() != inputs[0].dtype() || !out.is_non_overlapping_and_dense()) return std::nullopt;
  if (!plan::may_interleave(out.nbytes(), out.size(dim) * out.stride(dim) * written.width, inputs.size(), tuned)) {
    return std::nullopt;
  }
  std::vector<layout::View> sources;
  for (const at::Tensor& input : inputs) {
    if (input.numel() != 0) sources.push_back(view_of(input));
  }
  std::optional<layout::Join> join = layout::join_of(written, dim, sources);
  return join && plan::is_better_interleaved(*join, tuned) ? std::move(join) : std::nullopt;
}

}  // namespace

bool join_alike(const at::Tensor& out, int64_t dim, at::TensorList inputs) {
  const Machine& machine = machine_of(out.device());
  const layout::View written = Operand(out).to_write();
  if (const auto join = as_interleaving(out, written, dim, inputs, machine.thresholds)) {
    return !machine.run(plan::plan_join(*join, machine.thresholds));
  }
  ListJob list(out, inputs[0]);
  const bool is_contiguous = out.is_contiguous();
  const int64_t rows = c10::multiply_integers(out.sizes().slice(0, dim));
  const int64_t inner = c10::multiply_integers(out.sizes().slice(dim + 1)), pitch = out.size(dim) * inner;
  const int64_t step = (is_contiguous ? inner : out.stride(dim)) * written.width;
  uint64_t place = written.address;
  for (const at::Tensor& input : inputs) {
    if (input.numel() == 0) continue;
    const int64_t length = input.sizes()[dim];
    if (is_contiguous && input.is_contiguous()) {
      list.move_rows(place, address_to_read(input), length * inner, rows, pitch, length * inner);
    } else {
      list.move({place, written.width, input.sizes(), written.strides}, view_of(input));
    }
    place += length * step;
  }
  return !list.run();
}

}  // namespace gemscopy::engine
