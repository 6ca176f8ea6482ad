// Describes a copy's plan without running it.
#include <c10/util/strides.h>
#include <gemscopy/gemscopy.h>

#include <sstream>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/test_hooks.h"
#include "ops/transfer.h"
#include "plan/overlap.h"

namespace gemscopy {
namespace {

using ops::Operand;
using ops::Reason;

struct Printer final : plan::Sink {
  std::ostringstream text;

  void launch(const plan::Launch& launch) override {
    text << "\nlaunch: " << launch.variant.name << ", " << launch.programs
         << (launch.programs == 1 ? " program" : " programs");
  }

  void list(const char* label, const plan::Dims& dims, int64_t plan::Dim::* field) {
    text << label << " [";
    for (int i = dims.rank() - 1; i >= 0; --i) text << dims[i].*field << (i == 0 ? "]" : ", ");
  }

  void copy(const plan::View& dst, const plan::View& src, plan::Casting casting) {
    plan::Copy copy = plan::normalize(dst, src, casting);
    copy.size_scale = ops::test_hooks.size_scale;
    if (copy.is_raw()) {
      text << "\nnormal form: " << copy.dst_width << "-byte words";
    } else {
      text << "\nnormal form: a cast from " << copy.src_width << " to " << copy.dst_width << " bytes";
    }
    list(", sizes", copy.dims, &plan::Dim::size);
    list(", dst byte strides", copy.dims, &plan::Dim::dst);
    list(", src byte strides", copy.dims, &plan::Dim::src);
    plan::plan_copy(copy, *this);
  }
};

bool is_dense(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && tensor.has_storage() && !tensor.is_quantized() && !tensor.is_nested() &&
         !tensor._is_zerotensor();
}

plan::View view_of(const at::Tensor& tensor) {
  return Operand(tensor).at_address(reinterpret_cast<uint64_t>(tensor.storage().data()));
}

std::string falls_back(Reason reason) { return std::string("falls back to aten: ") + ops::name_of(reason); }

}  // namespace

std::string explain(const at::Tensor& dst, const at::Tensor& src) {
  if (!is_dense(dst) || !is_dense(src)) return falls_back(Reason::kTensorKind);
  if (dst.is_meta() || src.is_meta()) {
    ops::check_broadcast(dst, src);
  } else {
    ops::check_copy(dst, src);
  }
  if (dst.numel() == 0 || ops::is_same_data(dst, src)) return "nothing to copy";
  Printer printer;
  if (ops::is_host_scalar(dst, src, /*non_blocking=*/false)) {
    printer.text << "a fill with the CPU scalar";
    plan::plan_fill(view_of(dst), {}, printer);
    return printer.text.str();
  }
  if (dst.device() != src.device()) return falls_back(Reason::kCrossDevice);
  if (const auto obstacle = ops::element_obstacle(dst, src)) return falls_back(*obstacle);

  const auto obstacle = ops::device_obstacle(dst.device());
  printer.text << (obstacle ? falls_back(*obstacle) + "; on a supported GPU the plan is:"
                            : "runs on gemscopy's kernels");
  plan::View read = view_of(src);
  const ops::Distinct distinct(src);
  const bool may_alias = !dst.is_meta() || dst.is_alias_of(src);
  const ops::Overlap overlap = may_alias ? ops::overlap_of(dst, src, view_of(dst), read) : ops::Overlap::kNone;
  if (overlap == ops::Overlap::kSameData) return "nothing to copy";
  if (overlap == ops::Overlap::kHazard) {
    printer.text << "\nthe operands may overlap, so the copy goes through a temporary";
    const auto compact_strides = c10::contiguous_strides(distinct.sizes);
    printer.copy({0, read.width, distinct.sizes, compact_strides},
                 {read.address, read.width, distinct.sizes, distinct.strides, read.storage}, {});
    read = {0, read.width, src.sizes(), distinct.strides_in_copy};
  }
  printer.copy(view_of(dst), read, *ops::casting_between(src.scalar_type(), dst.scalar_type()));
  return printer.text.str();
}

}  // namespace gemscopy
