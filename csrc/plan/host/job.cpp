#include "plan/host/job.h"

#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

void launch(const HostJob& job, const CopyJob& copy, Plan& plan) {
  plan.add(copy);
  job.queue.launch(plan);
}

// The temporary has elements of this width. `cross` takes them over the link, and a kernel does the rest.
void add_through_temporary(const HostJob& job, int width, Casting on_gpu, Plan& plan, const auto& cross) {
  const int64_t most = std::min(job.spare_bytes / width, job.copy.dims.count());
  const uint64_t temporary = plan.add_temporary(most * width);
  for_each_block(job.copy, most, [&](const HostDeviceCopy& block) {
    if (block.is_upload) cross(block.with_packed_gpu(temporary, width, {}));
    launch(job, {block.with_packed_host(temporary, width, on_gpu).as_copy()}, plan);
    if (!block.is_upload) cross(block.with_packed_gpu(temporary, width, {}));
  });
}

// Note [Turns]
// A kernel holds its SMs while it waits for the link, and a matmul needs them all. So each launch carries little, and
// the kernels of other streams get their turn between two.
bool by_kernels(const HostJob& job, const HostThresholds& tuned, Plan& plan) {
  for_each_block(job.copy, ceil_div(tuned.turn_bytes, job.copy.host.width),
                 [&](const HostDeviceCopy& block) { launch(job, {block.as_copy(), tuned.link_slowness}, plan); });
  return true;
}

bool by_dma(const HostJob& job, const HostThresholds& tuned, Plan& plan) {
  if (job.copy.shared_run() == 0) return false;
  return for_each_dma_copy(job.copy, [&](const DmaCopy& copy) { return job.queue.copy(copy); }) ||
         by_kernels(job, tuned, plan);
}

bool by_temporary(const HostJob& job, const HostThresholds&, Plan& plan) {
  if (job.spare_bytes < job.copy.host.width) return false;
  add_through_temporary(job, job.copy.host.width, job.copy.casting, plan,
                        [&](const HostDeviceCopy& block) { plan.add(HostJob{job.queue, block}); });
  return true;
}

// Whether one call of DMA carries it all, or each so many bytes.
bool has_long_calls(const HostDeviceCopy& copy, double least_bytes) {
  return copy.bytes_per_dma_call() >= std::min<double>(copy.host_bytes(), least_bytes);
}

bool suits_dma(const HostDeviceCopy& copy, const HostThresholds& tuned) {
  return copy.is_flat() ||
         (copy.shared_run() >= tuned.shortest_dma_row_bytes && has_long_calls(copy, tuned.dma_call_bytes));
}

// DMA holds no SM, so it comes first. With a temporary, a dense host side takes one call.
auto best_for_pinned(const HostDeviceCopy& pinned, int64_t spare_bytes, const HostThresholds& tuned) {
  const bool is_direct = suits_dma(pinned, tuned);
  if (is_direct && pinned.shared_run() >= std::min<double>(pinned.host_run(), tuned.long_dma_row_bytes) &&
      (!pinned.is_dense_on_host() || has_long_calls(pinned, tuned.long_dma_call_bytes)))
    return by_dma;
  if (spare_bytes >= pinned.host.width && suits_dma(pinned.with_packed_gpu(0, pinned.host.width, {}), tuned))
    return by_temporary;
  return is_direct ? by_dma : by_kernels;
}

int threads_for(const HostJob& job, const HostThresholds& tuned) {
  const int64_t bytes = job.copy.host_bytes();
  const Dim& row = job.copy.dims[0];
  double threads = std::min<double>(job.staging->most_threads, bytes / tuned.bytes_per_thread);
  if (!job.staging->casts && row.src == job.staging->width && row.size * row.src >= tuned.long_row_bytes)
    threads = std::min(threads, tuned.row_threads * (bytes < tuned.more_row_threads_bytes ? 1 : 2));
  return std::max(threads, 1.0);
}

bool in_chunks(const HostJob& job, const HostThresholds& tuned, Plan& plan) {
  const auto [width, casts_on_cpu, _] = *job.staging;
  const Casting on_gpu = casts_on_cpu ? Casting{} : job.copy.casting;
  const bool needs_temporary = job.spare_bytes >= width && !job.copy.with_packed_host(0, width, on_gpu).is_flat();
  const double chunk_bytes = std::max(job.copy.dims.count() * width / tuned.fewest_chunks, tuned.smallest_chunk_bytes);
  const Chunking chunking{.width = width,
                          .cpu_casting = casts_on_cpu ? job.copy.casting : Casting{},
                          .gpu_casting = needs_temporary ? Casting{} : on_gpu,
                          .chunk_bytes = static_cast<int64_t>(chunk_bytes),
                          .piece_bytes = static_cast<int64_t>(tuned.piece_bytes),
                          .threads = threads_for(job, tuned)};
  const auto stage = [&](const HostDeviceCopy& part) {
    job.queue.stage(part, chunking, [&](const HostDeviceCopy& chunk) { plan.add(HostJob{job.queue, chunk}); });
  };
  needs_temporary ? add_through_temporary(job, width, on_gpu, plan, stage) : stage(job.copy);
  return true;
}

void add_broadcast(const HostJob& job, Plan& plan) {
  if (job.broadcast.empty()) return;
  HostDeviceCopy filled = job.copy;
  for (const Dim& dim : job.broadcast) launch(job, {filled.spread_along(dim)}, plan);
}

// A staged copy takes its choice chunk by chunk.
template <auto kCross>
bool in_place(const HostJob& job, const HostThresholds& tuned, Plan& plan) {
  if (job.staging || !kCross(job, tuned, plan)) return false;
  add_broadcast(job, plan);
  return true;
}

}  // namespace

bool crosses_by_kernels(const HostDeviceCopy& pinned, int64_t spare_bytes, const HostThresholds& tuned) {
  return best_for_pinned(pinned, spare_bytes, tuned) == by_kernels;
}

std::span<const Choice<HostJob>> HostJob::choices() {
  static constexpr Choice<HostJob> kChoices[] = {
      {"dma", in_place<by_dma>}, {"temporary", in_place<by_temporary>}, {"kernels", in_place<by_kernels>}};
  return kChoices;
}

void HostJob::add_best(const Thresholds& tuned, Plan& plan) const {
  (staging ? in_chunks : best_for_pinned(copy, spare_bytes, tuned))(*this, tuned, plan);
  add_broadcast(*this, plan);
}

void HostJob::describe(std::ostream& text) const {
  text << (copy.is_upload ? " upload: " : " download: ") << copy.host_bytes() << " bytes "
       << (staging ? "cross the link in pinned chunks" : "of pinned memory, which the GPU reaches in place");
}

}  // namespace gemscopy::plan
