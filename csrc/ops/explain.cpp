// Describes the way and the plans of a copy without running it.
#include <c10/util/strides.h>
#include <gemscopy/gemscopy.h>

#include <sstream>

#include "engine/host_move.h"
#include "ops/common/checks.h"

namespace gemscopy {
namespace {

using namespace ops;
using layout::Dim;
using layout::View;

void print(std::ostream& text, const plan::Plan& plan) {
  for (size_t i = 0; i < plan.size(); ++i) {
    const uint32_t programs = plan[i].programs;
    text << "\nlaunch: " << plan[i].variant.name << ", " << programs << (programs == 1 ? " program" : " programs");
  }
}

void print(std::ostream& text, const layout::Copy& copy, const Machine& machine) {
  if (copy.is_raw()) {
    text << "\nnormal form: " << copy.dst_width << "-byte words";
  } else {
    text << "\nnormal form: a cast from " << copy.src_width << " to " << copy.dst_width << " bytes";
  }
  for (const auto& [label, field] :
       {std::pair(", sizes [", &Dim::size), {", dst byte strides [", &Dim::dst}, {", src byte strides [", &Dim::src}}) {
    text << label;
    for (int i = copy.dims.rank() - 1; i >= 0; --i) text << copy.dims[i].*field << (i == 0 ? "]" : ", ");
  }
  print(text, plan::plan_copy(copy, machine.thresholds));
}

bool is_dense(const Tensor& tensor) {
  return tensor.layout() == at::kStrided && tensor.has_storage() && !tensor.is_quantized() && !tensor.is_nested() &&
         !tensor._is_zerotensor();
}

std::string falls_back(Reason reason) { return std::string("falls back to aten: ") + name_of(reason); }

}  // namespace

std::string explain(const Tensor& dst, const Tensor& src) {
  if (!is_dense(dst) || !is_dense(src)) return falls_back(Reason::kTensorKind);
  (dst.is_meta() || src.is_meta() ? check_broadcast : check_copy)(dst, src);
  if (dst.numel() == 0) return "nothing to copy";
  const View written = Operand(dst).to_describe();
  View read = Operand(src).to_describe();
  if (src.is_meta() && !src.is_alias_of(dst)) read.address += uint64_t{1} << 63;  // all meta storages start at 0

  const auto [kind, obstacle] = way_of(dst, src, written, read);
  const Machine& machine = machine_of(dst.device());
  std::ostringstream text;
  if (kind == Way::kNothing) return "nothing to copy";
  if (kind == Way::kAsFill) {
    print(text << "a fill with the CPU scalar", plan::plan_fill(written, {}, machine.thresholds));
    return text.str();
  }
  if (crosses_link(dst, src)) {
    const HostMove move(dst, src, /*non_blocking=*/false, HostMove::kNamedOp);
    return move.obstacle() ? falls_back(*move.obstacle()) : move.describe();
  }
  // Any other obstacle is the device's, and there is still a plan to show.
  if (const Obstacle other = obstacle == Reason::kCrossDevice ? obstacle : element_obstacle(dst, src)) {
    return falls_back(*other);
  }
  text << (obstacle ? falls_back(*obstacle) + "; on a supported GPU the plan is:" : "runs on gemscopy's kernels");
  if (kind == Way::kShift) return text.str() + "\nthe copy is a shift, so it goes in blocks through a small temporary";
  const Distinct distinct(src);
  if (kind == Way::kThroughTemporary) {
    const auto compact_strides = c10::contiguous_strides(distinct.sizes);
    const View temporary{0, read.width, distinct.sizes, compact_strides};
    const View part{read.address, read.width, distinct.sizes, distinct.strides, read.storage};
    text << "\nthe operands may overlap, so the copy goes through a temporary";
    print(text, normal_form(src, src, temporary, part, machine), machine);
    read = {0, read.width, src.sizes(), distinct.strides_in_copy};
  }
  print(text, normal_form(dst, src, written, read, machine), machine);
  return text.str();
}

}  // namespace gemscopy
