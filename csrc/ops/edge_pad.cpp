// The pads that reflect or replicate, under the override alone.
#include <ATen/native/CanUse32BitIndexMath.h>
#include <ATen/ops/reflection_pad1d_ops.h>
#include <ATen/ops/reflection_pad2d_ops.h>
#include <ATen/ops/reflection_pad3d_ops.h>
#include <ATen/ops/replication_pad1d_ops.h>
#include <ATen/ops/replication_pad2d_ops.h>
#include <ATen/ops/replication_pad3d_ops.h>

#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestEdgePad = 1 << 29;  // so that coordinates fit an int

// On a GPU the result is contiguous, whatever the input.
struct EdgePad {
  RemapBuilder job;
  at::IntArrayRef pad;
  int rank;
  Rule::Edge edge;

  Route route() {
    const Tensor& self = job.src;
    if (std::ssize(pad) != 2 * rank || self.dim() <= rank || self.dim() > rank + 2) return Reason::kInvalid;
    if (self.numel() == 0 || !at::native::canUse32BitIndexMath(self)) return Reason::kInvalid;
    for (int i = 0; i < rank; ++i) {
      const int64_t dim = self.dim() - 1 - i, size = self.size(dim), before = pad[2 * i], after = pad[2 * i + 1];
      const int64_t most = edge == Rule::kReflect ? size - 1 : kLargestEdgePad;
      if (std::max(before, after) > most || std::min(before, after) < -size - most) return Reason::kInvalid;
      job.sizes[dim] += before + after;
      job.rules[dim] = {.shift = before, .edge = edge};
    }
    if (!fits_atens_ints(job.sizes)) return Reason::kInvalid;
    if (!is_classic(self.scalar_type()) || self.scalar_type() == at::kBool) return Reason::kDtype;
    job.lay_out(at::MemoryFormat::Contiguous);
    job.must_read_well = true;
    if (edge == Rule::kReflect && rank < 3) job.allow_temporary(at::MemoryFormat::Contiguous);
    return remap_obstacle(job);
  }

  Geometry result() const { return {job.sizes, job.strides}; }
  void write(const Tensor& dst) const { job.write(dst); }

  Tensor run() const {
    Tensor result = job.run();
    if (edge == Rule::kReflect && rank == 2) bump_as_nested_op(result);  // for aten's resize_
    return result;
  }
};

template <class Op, int kRank, Rule::Edge kEdge>
struct Pad : EdgePad {
  using Aten = Op;
  Pad(const Tensor& self, SymIntArrayRef pad)
      : EdgePad{RemapBuilder(self), C10_AS_INTARRAYREF_SLOW(pad), kRank, kEdge} {}
};

template <class Op, int kRank, Rule::Edge kEdge>
using PadOut = IntoLikeResult<Pad<Op, kRank, kEdge>, Op>;

using namespace at::_ops;
GEMSCOPY_OPS(Pad<reflection_pad1d, 1, Rule::kReflect>, PadOut<reflection_pad1d_out, 1, Rule::kReflect>,
             Pad<replication_pad1d, 1, Rule::kReplicate>, PadOut<replication_pad1d_out, 1, Rule::kReplicate>,
             Pad<reflection_pad2d, 2, Rule::kReflect>, PadOut<reflection_pad2d_out, 2, Rule::kReflect>,
             Pad<replication_pad2d, 2, Rule::kReplicate>, PadOut<replication_pad2d_out, 2, Rule::kReplicate>,
             Pad<reflection_pad3d, 3, Rule::kReflect>, PadOut<reflection_pad3d_out, 3, Rule::kReflect>,
             Pad<replication_pad3d, 3, Rule::kReplicate>, PadOut<replication_pad3d_out, 3, Rule::kReplicate>);

}  // namespace
}  // namespace gemscopy::ops
