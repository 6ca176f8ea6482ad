#include "engine/host_move.h"

#include <ATen/Parallel.h>

#include "engine/carry.h"
#include "engine/dtypes.h"
#include "engine/fill.h"
#include "engine/move.h"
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

HostMove::HostMove(const Operand& dst, const Operand& src, bool non_blocking)
    : dst_(dst), src_(src), pair_{dst_, src_, non_blocking} {}

Obstacle HostMove::choose() {
  const plan::Thresholds& tuned = machine_.thresholds;
  if (machine_.link) machine_.link->release_kept();
  if (pair_.bytes() < tuned.small_crossing_bytes) return Reason::kCrossDevice;
  if (const Obstacle obstacle = machine_.obstacle ? machine_.obstacle : pair_.element_obstacle()) return obstacle;
  const layout::View written = dst_.to_write(), read = src_.to_read(), &host = pair_.is_upload ? read : written;
  crossing_.emplace(written, read, casting_between(dst_.base, src_.base, machine_), pair_.is_upload);
  const bool is_flat = crossing_->is_flat();
  if (is_flat && pair_.bytes() < tuned.flat_pipeline_bytes) return Reason::kCrossDevice;

  const launch::HostMemory memory = machine_.link->host_memory_at(host.address);
  if (!memory.is_pageable && (is_flat || !memory.holds(host, !pair_.is_upload))) return Reason::kCrossDevice;
  if (layout::may_overlap(written, read)) return Reason::kOverlap;  // a GPU tensor may be a view of pinned memory
  if (machine_.link->is_capturing()) return Reason::kGraphCapture;
  broadcast_ = crossing_->take_broadcast();
  if (memory.is_pageable && broadcast_.rank() > 0 && crossing_->dims.count() == 1 && pair_.may_cast_on_cpu()) {
    way_ = kAsFill;
    return std::nullopt;
  }
  const bool may_wait = pair_.is_upload && pair_.non_blocking && (memory.is_pageable || !pair_.is_sent_as_it_is());
  if (may_wait && machine_.link->would_wait_longer(pair_.count * host.width, tuned)) return Reason::kCrossDevice;
  if (memory.is_pageable || !pair_.may_cast_on_gpu() || plan::scatters_on_host(*crossing_, tuned))
    return choose_for_pageable();
  way_ = kInPlace;
  return std::nullopt;
}

// A source with gaps, in its logical order, costs both the same pass on the CPU.
bool HostMove::packs_as_aten_does() const {
  return pair_.is_upload && crossing_->host_run() < crossing_->host_bytes() &&
         std::ranges::is_sorted(src_.strides, std::greater{});
}

Obstacle HostMove::choose_for_pageable() {
  const plan::Thresholds& tuned = machine_.thresholds;
  if (broadcast_.rank() > 0) return std::nullopt;
  const int threads = at::in_parallel_region() ? 1 : at::get_num_threads();
  if (!crossing_->is_flat() && !pair_.is_sent_as_it_is()) {
    if (pair_.bytes() < tuned.pipeline_bytes) return Reason::kCrossDevice;
    const bool is_cached = pair_.bytes() < tuned.flat_pipeline_bytes;
    return threads == 1 && is_cached && packs_as_aten_does() ? Reason::kNotFaster : Obstacle();
  }
  if (crossing_->host_bytes() < tuned.flat_pipeline_bytes) return Reason::kCrossDevice;
  return plan::pipeline_beats_driver(pair_.is_upload, threads, tuned) ? Obstacle() : Reason::kNotFaster;
}

at::ScalarType HostMove::wire_dtype() const {
  const at::ScalarType on_host = pair_.host_dtype(), on_gpu = pair_.gpu_dtype();
  const plan::Thresholds& tuned = machine_.thresholds;
  const size_t saving = c10::elementSize(on_host) / c10::elementSize(on_gpu);
  const bool cpu_is_better = saving > 1 && is_quick_on_cpu(on_host, on_gpu) &&
                             (crossing_->host_run() >= tuned.long_row_bytes || saving >= tuned.cpu_cast_saving);
  return !pair_.may_cast_on_gpu() || (cpu_is_better && pair_.may_cast_on_cpu()) ? on_gpu : on_host;
}

const char* HostMove::describe() const {
  if (way_ == kAsFill) return "a fill with the host's one element";
  return way_ == kInPlace ? "the GPU reaches the pinned memory in place" : "crosses the link in pinned chunks";
}

void HostMove::fill() const {
  const plan::ElementBytes element = host_element_as({src_.base, {}, {}, src_.offset}, pair_.gpu_dtype());
  if (const Obstacle obstacle = launch_fill(dst_, element)) throw Declined{*obstacle};
}

Obstacle HostMove::run() {
  Link& link = *machine_.link;
  const Staging::Lease ring = way_ == kInChunks ? link.lease_staging() : nullptr;
  if (way_ == kInChunks && !ring) return Reason::kNoStaging;
  return run_on_link(link, pair_.non_blocking, [&] {
    if (way_ == kAsFill) return fill();
    const Porter porter(machine_, pair_.gpu.base.device(), crossing_->is_flat() ? 0 : pair_.atens_gpu_bytes());
    if (way_ == kInChunks) {
      porter.carry_in_chunks(*crossing_, pair_.host_dtype(), wire_dtype(), *ring);
    } else {
      porter.carry(*crossing_);
      if (pair_.non_blocking) pair_.is_sent_as_it_is() ? link.keep(pair_.host.base.storage()) : link.wait();
    }
    for (const layout::Dim& dim : broadcast_)
      launch_or_decline(machine_, plan::plan_copy(crossing_->spread_along(dim), machine_.thresholds));
  });
}

}  // namespace gemscopy::engine
