// What the override does with a valid call, and the rules that several ops share.
#pragma once

#include "ops/common/names.h"

namespace gemscopy::ops {

inline constexpr int64_t kMostDimsInAten = 25;  // its CUDA kernels may refuse more

struct Route {
  Obstacle obstacle;
  bool is_in_parts = false;

  // To our kernels, unless there is an obstacle.
  Route(Obstacle obstacle = {}) : obstacle(obstacle) {}
  Route(Reason reason) : obstacle(reason) {}

  bool is_atens() const { return obstacle || is_in_parts; }

  // For a call that aten's kernel only turns into calls of other ops that we replace. Those are served or counted.
  static Route in_parts_if(bool condition) {
    Route route;
    route.is_in_parts = condition;
    return route;
  }
};

// Why a call is not ours whatever the op, given one of its tensors.
Obstacle kind_obstacle(const Tensor& tensor);
Obstacle kind_obstacle(TensorList tensors);

// Whether nothing would see the ops that aten composes a call of: no autograd, subclass, mode or transform.
bool is_out_of_sight(const Tensor& tensor);

// Why we do not stand in for a kernel of aten's that copies `src` into `dst`.
Obstacle kernel_obstacle(const Tensor& dst, const Tensor& src);

// The same for aten's copy_. It makes a flat copy by memcpy, which needs no free SM, and programs that overlap
// communication with a matmul count on that for a peer's buffer.
Obstacle copy_kernel_obstacle(const Tensor& dst, const Tensor& src);

// The same for aten's fill_. Raises if the dtype cannot hold the value.
Obstacle fill_kernel_obstacle(const Tensor& dst, const at::Scalar& value);

// Why we do not stand in for a kernel of aten's that does this job.
Obstacle remap_obstacle(const RemapBuilder& job);

// For a sum that must have aten's order: kTorchVersion, if we have not read that in the torch at hand.
Obstacle sum_order_obstacle(c10::Device device);

// For an op whose fused kernel in aten uploads a table of contiguous tensors: kNotFaster if that is quicker than our
// arguments, in which each takes the room of `weight` pieces. The tensors need not have been checked.
Obstacle upload_obstacle(TensorList tensors, int64_t rows, int weight = 1);

// Whether these sizes are positive, and a kernel that counts in `int` can hold their product.
bool fits_atens_ints(at::IntArrayRef sizes);

// Whether aten, in copying `src` into new tensors, would make a call of copy_ that we might not serve.
bool is_copied_in_parts(const Tensor& src);

// Where aten's kernel writes by calling another op, that op bumps the version unless the caller has turned this off.
inline bool is_tracking_nested_ops() {
  return !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView);
}
void bump_as_nested_op(const Tensor& written);

}  // namespace gemscopy::ops
