#include "engine/host_list.h"

#include "engine/carry.h"
#include "engine/move.h"
#include "layout/overlap.h"

namespace gemscopy::engine {

HostList::HostList(at::ArrayRef<Transfer> transfers, bool non_blocking)
    : non_blocking_(non_blocking),
      is_upload_(is_on_host(transfers[0].src.base)),
      device_((is_upload_ ? transfers[0].dst : transfers[0].src).base.device()) {
  if (machine_.obstacle || std::ssize(transfers) < machine_.thresholds.fewest_host_blocks) return;
  for (auto* views : {&written_, &read_}) views->reserve(transfers.size());
  is_possible_ = std::ranges::all_of(transfers, [&](const Transfer& transfer) { return add(transfer); }) &&
                 !layout::any_may_overlap(written_, read_) && !machine_.link->is_capturing() && pays();
}

bool HostList::add(const Transfer& transfer) {
  const auto& [dst, src] = transfer;
  if (!crosses_link(dst.base, src.base)) return false;
  const HostPair pair{dst, src, non_blocking_};
  if (pair.is_upload != is_upload_ || pair.gpu.base.device() != device_) return false;
  if (pair.element_obstacle() || !pair.may_cast_on_gpu()) return false;
  if (pair.count == 0) return true;
  const layout::View written = dst.to_write(), read = src.to_read(), &host = is_upload_ ? read : written;
  if (!pinned_.holds(host, !is_upload_)) pinned_ = machine_.link->host_memory_at(host.address);
  if (!pinned_.holds(host, !is_upload_)) return false;
  const layout::Casting casting = casting_between(dst.base, src.base, machine_);
  if (!pair.is_sent_as_it_is()) {
    const layout::Crossing crossing(written, read, casting, is_upload_);
    if (crossing.dims[0].src == 0 || plan::scatters_on_host(crossing, machine_.thresholds)) return false;
    aten_waits_ |= !crossing.is_flat();
  }
  written_.push_back(written);
  read_.push_back(read);
  castings_.push_back(casting);
  bytes_ += pair.count * host.width;
  const c10::Storage& storage = pair.host.base.storage();
  if (host_storages_.empty() || !host_storages_.back().is_alias_of(storage)) host_storages_.push_back(storage);
  return true;
}

// Long blocks keep the link busy one by one.
bool HostList::pays() const {
  const plan::Thresholds& tuned = machine_.thresholds;
  if (is_upload_ && non_blocking_ && aten_waits_ && machine_.link->would_wait_longer(bytes_, tuned)) return false;
  return bytes_ < written_.size() * tuned.engine_call_bytes;
}

Obstacle HostList::run() {
  Link& link = *machine_.link;
  link.release_kept();
  const plan::Thresholds tuned = plan::over_link(machine_.thresholds);
  const auto bytes_of = [&](size_t i) {
    return c10::multiply_integers(written_[i].sizes) * (is_upload_ ? read_ : written_)[i].width;
  };
  return run_on_link(link, non_blocking_, [&] {
    // See Note [Turns]. The next turn is planned while one travels.
    for (size_t i = 0; i < written_.size();) {
      plan::ListPlanner planner(tuned);
      for (int64_t bytes = 0; i < written_.size() && bytes < tuned.turn_bytes; ++i) {
        if (bytes_of(i) >= tuned.turn_bytes) {
          Porter(machine_, device_, 0).carry({written_[i], read_[i], castings_[i], is_upload_});
        } else {
          planner.add(layout::normalize(written_[i], read_[i], castings_[i]));
          bytes += bytes_of(i);
        }
      }
      launch_or_decline(machine_, planner.finish());
    }
    if (non_blocking_) aten_waits_ ? link.wait() : link.keep(host_storages_);
  });
}

}  // namespace gemscopy::engine
