// The jagged job, for tensors.
#pragma once

#include "engine/runtime/run.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

// One tensor is padded, as [sequences, length, columns], and the other is jagged, as [rows, columns]. Both may lack the
// columns. Neither is empty or has an obstacle, and `dst` is new.
inline void run_jagged(const at::Tensor& dst, const at::Tensor& src, const at::Tensor& offsets,
                       const plan::ElementBytes& padding, bool extends_last) {
  const bool is_padding = dst.dim() > src.dim();
  const at::Tensor &padded = is_padding ? dst : src, &jagged = is_padding ? src : dst;
  const int width = src.itemsize();
  run_job(src.device(), plan::JaggedJob{.is_padding = is_padding,
                                        .dst = Operand(dst).to_write().address,
                                        .src = Operand(src).to_read().address,
                                        .width = width,
                                        .sequences = padded.size(0),
                                        .length = padded.size(1),
                                        .rows = jagged.size(0),
                                        .columns = jagged.numel() / jagged.size(0),
                                        .sequence_step = is_padding ? 0 : src.stride(0) * width,
                                        .row_step = src.stride(is_padding ? 0 : 1) * width,
                                        .column_step = jagged.numel() == jagged.size(0) ? 0 : src.stride(-1) * width,
                                        .offsets = Operand(offsets).to_read().address,
                                        .offset_step = offsets.stride(0) * static_cast<int64_t>(offsets.itemsize()),
                                        .padding = plan::pattern_of(padding, width),
                                        .extends_last = extends_last});
}

}  // namespace gemscopy::engine
