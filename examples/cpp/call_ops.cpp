// Calls each gemscopy op from C++, on the GPU if there is one, and compares the result with aten's.
#include <ATen/ATen.h>
#include <gemscopy/gemscopy.h>

#include <iostream>

int main() {
  const at::Device device = at::hasCUDA() ? at::kCUDA : at::kCPU;
  const at::Tensor x = at::randn({64, 48}, device);
  bool all_equal = true;
  const auto check = [&](const char* name, const at::Tensor& ours, const at::Tensor& theirs) {
    const bool equal = ours.equal(theirs);
    std::cout << name << (equal ? " equals aten\n" : " DIFFERS from aten\n");
    all_equal = all_equal && equal;
  };

  check("as_strided_copy", gemscopy::as_strided_copy(x, {48, 64}, {1, 48}), x.t());
  check("lift_fresh_copy", gemscopy::lift_fresh_copy(x.t()), x.t());
  check("clone", gemscopy::clone(x), x);
  check("split_with_sizes_copy", gemscopy::split_with_sizes_copy(x, {8, 40}, 1)[1], x.narrow(1, 8, 40));
  check("cat", gemscopy::cat({x, x}, 1), at::cat({x, x}, 1));
  check("stack", gemscopy::stack({x, x}), at::stack({x, x}));
  check("zero", gemscopy::zero(x), at::zeros_like(x));

  at::Tensor half = at::empty({48, 64}, x.options().dtype(at::kHalf));
  check("copy_", gemscopy::copy_(half, x.t()), x.t().to(at::kHalf));
  check("fill_", gemscopy::fill_(half, 2.5), at::full_like(half, 2.5));
  check("zero_", gemscopy::zero_(half), at::zeros_like(half));
  gemscopy::foreach_copy_({half[0], half[1]}, {x.t()[2], x.t()[3]});
  check("foreach_copy_", half.narrow(0, 0, 2), x.t().narrow(0, 2, 2).to(at::kHalf));

  // Gradients need no Python either.
  const at::Tensor weight = x.clone().requires_grad_();
  gemscopy::as_strided_copy(weight, {64, 48}, {48, 1}).backward(x);
  check("backward", weight.grad(), x);

  const uint64_t launches = gemscopy::stats().launches;
  {
    const gemscopy::OverrideGuard override_aten;
    {
      const gemscopy::OverrideGuard fewer_ops({.exclude = {"clone"}});
    }
    check("contiguous under the override", x.t().contiguous(), x.t());
    all_equal &= std::ranges::count(*gemscopy::enabled_ops(), "clone") == 1;  // the inner guard has restored it
  }
  std::cout << "launches: " << launches << ", and " << gemscopy::stats().launches - launches << " under the override\n";
  return all_equal ? 0 : 1;
}
