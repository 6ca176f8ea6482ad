#include "engine/host/list_copier.h"

#include "engine/host/queues.h"
#include "layout/overlap.h"

namespace gemscopy::engine {

HostListCopier::HostListCopier(at::ArrayRef<Transfer> transfers, bool non_blocking)
    : non_blocking_(non_blocking),
      is_upload_(is_on_host(transfers[0].src.base)),
      device_((is_upload_ ? transfers[0].dst : transfers[0].src).base.device()) {
  if (executor_.obstacle || std::ssize(transfers) < tuned_.fewest_pieces) return;
  for (auto* views : {&written_, &read_}) views->reserve(transfers.size());
  is_possible_ = std::ranges::all_of(transfers, [&](const Transfer& transfer) { return add(transfer); }) &&
                 !may_overlap() && !executor_.link->is_capturing() && is_faster();
}

bool HostListCopier::add(const Transfer& transfer) {
  const auto& [dst, src] = transfer;
  if (!crosses_link(dst.base, src.base)) return false;
  const HostPair pair{dst, src, non_blocking_};
  if (pair.is_upload != is_upload_ || pair.gpu.base.device() != device_) return false;
  if (pair.element_obstacle() || !pair.may_cast_on_gpu()) return false;
  if (pair.count == 0) return true;
  const layout::View written = dst.to_write(), read = src.to_read(), &host = is_upload_ ? read : written;
  if (!pinned_.holds(host)) pinned_ = executor_.link->host_memory_at(host.address, !is_upload_);
  if (!pinned_.holds(host)) return false;
  written_.push_back(written);
  read_.push_back(read);
  castings_.push_back(casting_between(dst.base, src.base, executor_));
  bytes_ += pair.count * host.width;
  const c10::Storage& storage = pair.host.base.storage();
  if (host_storages_.empty() || !host_storages_.back()->is_alias_of(storage)) host_storages_.push_back(&storage);

  // The usual piece needs no normal form.
  if (pair.is_sent_as_it_is() && pair.atens_gpu_bytes() == 0) {
    aten_launches_for_each_ = false;
    rows_.add({written.address, read.address, pair.count * host.width, {1, 0, 0}});
    return true;
  }
  const layout::HostDeviceCopy piece(written, read, castings_.back(), is_upload_);
  if (piece.dims[0].src == 0 || plan::scatters_on_host(piece, tuned_)) return false;
  is_flat_ &= piece.is_flat();
  aten_launches_for_each_ &= !piece.is_flat() && pair.atens_gpu_bytes() > 0;
  aten_waits_ |= !piece.is_flat() && !pair.is_sent_as_it_is();
  has_only_rows_ &= piece.is_flat() || piece.shared_run() >= tuned_.long_dma_row_bytes;
  if (has_only_rows_) for_each_dma_copy(piece, [&](const layout::DmaCopy& copy) { return rows_.add(copy), true; });
  return true;
}

// By rows the answer is exact, also for pieces that interleave.
bool HostListCopier::may_overlap() const {
  if (!has_only_rows_) return layout::any_may_overlap(written_, read_);
  std::vector<layout::Bytes> written(rows_.sizes.size()), read(written.size());
  for (size_t i = 0; i < written.size(); ++i) {
    written[i] = {rows_.dsts[i], rows_.dsts[i] + rows_.sizes[i]};
    read[i] = {rows_.srcs[i], rows_.srcs[i] + rows_.sizes[i]};
  }
  return layout::any_overlap(written, read);
}

bool HostListCopier::is_faster() {
  if (is_flat_) return true;
  // Long blocks keep the link busy one by one.
  if (bytes_ >= written_.size() * tuned_.dma_call_bytes) return false;
  if (is_upload_ && non_blocking_ && aten_waits_ && executor_.link->would_wait_longer(bytes_, tuned_)) return false;
  is_by_kernels_ = launches_allowed(*executor_.link, aten_launches_for_each_) != Launches::kNone;
  return is_by_kernels_ || has_only_rows_;
}

void HostListCopier::run() const {
  const auto add_job = [&](plan::HostQueue& queue, plan::Plan& plan) {
    plan.add(plan::HostListJob{queue, is_upload_, written_, read_, castings_, has_only_rows_ ? &rows_ : nullptr,
                               is_by_kernels_});
  };
  if (!rehearse(executor_, add_job)) return;
  const Link& link = *executor_.link;
  link.run(non_blocking_, [&] {
    carry_out(executor_, device_, add_job);
    if (!non_blocking_) return;
    if (aten_waits_) return link.wait();
    for (const c10::Storage* storage : host_storages_) link.record_use(*storage);
  });
}

}  // namespace gemscopy::engine
