#include "engine/host/copier.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include "engine/host/threads.h"
#include "engine/jobs/fill.h"
#include "engine/tensors/dtypes.h"
#include "layout/overlap.h"

namespace gemscopy::engine {
namespace {

// aten's CPU kernel has vectors for these, or the compiler finds them. The rest take many times as long as a memcpy.
bool is_quick_on_cpu(at::ScalarType a, at::ScalarType b) {
  const auto is_quick = [](at::ScalarType one, at::ScalarType other) {
    return !c10::isReducedFloatingType(one) || (c10::elementSize(one) == 2 && other == at::kFloat);
  };
  return is_quick(a, b) && is_quick(b, a);
}

}  // namespace

HostCopier::HostCopier(const Operand& dst, const Operand& src, bool non_blocking, Caller caller)
    : dst_(dst), src_(src), pair_{dst_, src_, non_blocking}, caller_(caller) {}

Obstacle HostCopier::choose_way() {
  const plan::HostThresholds& tuned = executor_.tuning.host;
  if (pair_.bytes() < tuned.least_pinned_bytes) return Reason::kTooSmall;
  if (const Obstacle obstacle = executor_.obstacle ? executor_.obstacle : pair_.element_obstacle()) return obstacle;
  const layout::View written = dst_.to_write(), read = src_.to_read(), &host = pair_.is_upload ? read : written;
  copy_.emplace(written, read, casting_between(dst_.base, src_.base, executor_), pair_.is_upload);
  const bool is_flat = copy_->is_flat();
  if (is_flat && pair_.bytes() < tuned.least_flat_bytes) return Reason::kTooSmall;

  const Link& link = *executor_.link;
  const launch::HostMemory memory = link.host_memory_at(host.address, !pair_.is_upload);
  if (!memory.is_pageable && (is_flat || !memory.holds(host))) return Reason::kCrossDevice;
  if (layout::may_overlap(written, read)) return Reason::kOverlap;  // a GPU tensor may be a view of pinned memory
  if (link.is_capturing()) return Reason::kGraphCapture;
  const bool may_wait = pair_.is_upload && pair_.non_blocking &&
                        (memory.is_pageable || (caller_ == kOverride && !pair_.is_sent_as_it_is()));
  if (may_wait && link.would_wait_longer(pair_.count * host.width, tuned)) return Reason::kWouldWait;

  spare_bytes_ = is_flat ? 0 : pair_.atens_gpu_bytes();
  launches_ = launches_allowed(link, spare_bytes_ > 0);
  if (launches_ != Launches::kNone) broadcast_ = copy_->take_broadcast();
  if (memory.is_pageable && broadcast_.rank() > 0 && copy_->dims.count() == 1 && pair_.may_cast_on_cpu()) {
    way_ = kAsFill;
    return std::nullopt;
  }
  if (memory.is_pageable || !pair_.may_cast_on_gpu() || plan::scatters_on_host(*copy_, tuned) ||
      (launches_ != Launches::kAny && plan::crosses_by_kernels(*copy_, spare_bytes_, tuned)))
    return choose_staging();
  way_ = kInPlace;
  return std::nullopt;
}

// A host side with gaps, in its logical order, costs both the same pass on the CPU.
bool HostCopier::packs_as_aten_does() const {
  return !copy_->is_dense_on_host() && std::ranges::is_sorted(pair_.host.strides, std::greater{});
}

Obstacle HostCopier::choose_staging() {
  const plan::HostThresholds& tuned = executor_.tuning.host;
  const bool aten_only_sends = copy_->is_flat() || pair_.is_sent_as_it_is();
  if (broadcast_.rank() == 0 &&
      (aten_only_sends ? copy_->host_bytes() < tuned.least_flat_bytes : pair_.bytes() < tuned.least_pageable_bytes))
    return Reason::kTooSmall;
  threads_ = most_host_threads();
  if (broadcast_.rank() > 0) return std::nullopt;
  const bool is_faster = aten_only_sends
                             ? threads_ > 1 && !executor_.link->gpu().reads_pageable_memory()
                             : threads_ > 1 || pair_.bytes() >= tuned.least_one_thread_bytes || !packs_as_aten_does();
  return is_faster ? Obstacle() : Reason::kNotFaster;
}

at::ScalarType HostCopier::staged_dtype() const {
  const at::ScalarType on_host = pair_.host_dtype(), on_gpu = pair_.gpu_dtype();
  const plan::HostThresholds& tuned = executor_.tuning.host;
  const size_t saving = c10::elementSize(on_host) / c10::elementSize(on_gpu);
  const bool cpu_is_better = saving > 1 && is_quick_on_cpu(on_host, on_gpu) &&
                             (copy_->host_run() >= tuned.cpu_cast_run_bytes || saving >= tuned.cpu_cast_saving);
  const bool must_cast_on_cpu = !pair_.may_cast_on_gpu() || launches_ == Launches::kNone;
  return must_cast_on_cpu || (cpu_is_better && pair_.may_cast_on_cpu()) ? on_gpu : on_host;
}

void HostCopier::add_job(plan::HostQueue& queue, plan::Plan& plan) const {
  if (way_ == kInPlace) return plan.add(plan::HostJob{queue, *copy_, spare_bytes_, {}, broadcast_});
  const at::ScalarType dtype = staged_dtype();
  const plan::HostJob::Staging staging{static_cast<int>(c10::elementSize(dtype)), dtype != pair_.host_dtype(),
                                       threads_};
  // Without a kernel the GPU's side is dense, and in its order each chunk is one memcpy.
  plan.add(plan::HostJob{queue, launches_ == Launches::kNone ? copy_->in_gpu_order() : *copy_, spare_bytes_, staging,
                         broadcast_});
}

std::string HostCopier::explain() const {
  if (way_ == kAsFill) return "a fill with the host's one element";
  return explain_rehearsal(executor_, [&](auto& queue, auto& plan) { add_job(queue, plan); });
}

void HostCopier::run() const {
  const Link& link = *executor_.link;
  const c10::Device device = pair_.gpu.base.device();
  const auto add = [&](plan::HostQueue& queue, plan::Plan& plan) { add_job(queue, plan); };
  if (way_ != kAsFill && !rehearse(executor_, add)) return;
  link.run(pair_.non_blocking, [&] {
    // The driver too waits for the stream before it is done with pageable memory, and pinned memory may be in use.
    if (pair_.non_blocking && way_ != kInPlace) link.wait();
    if (way_ == kAsFill) return run_fill(dst_, host_element_as({src_.base, {}, {}, src_.offset}, pair_.gpu_dtype()));
    if (way_ == kInChunks) {
      return link.with_staging(
          [&](uint64_t address) { carry_out(executor_, device, add, {address, pair_.host_dtype(), staged_dtype()}); });
    }
    carry_out(executor_, device, add);
    if (pair_.non_blocking) pair_.is_sent_as_it_is() ? link.record_use(pair_.host.base.storage()) : link.wait();
  });
}

void HostCopier::keep_aten_in_stream_order() const {
  if (!pair_.is_upload || pair_.is_sent_as_it_is()) return;
  const layout::View read = src_.to_read();
  if (pair_.host_dtype() == pair_.gpu_dtype() && layout::HostDeviceCopy(dst_.to_write(), read, {}, true).is_flat())
    return;
  if (const Link* link = executor_.link.get()) {
    if (!link->host_memory_at(read.address, false).is_pageable && !link->is_capturing()) link->wait();
  } else if (src_.base.is_pinned()) {
    const c10::impl::VirtualGuardImpl gpu(dst_.base.device().type());
    gpu.synchronizeStream(gpu.getStream(dst_.base.device()));
  }
}

}  // namespace gemscopy::engine
