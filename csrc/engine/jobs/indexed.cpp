#include "engine/jobs/indexed.h"

#include "engine/runtime/run.h"

namespace gemscopy::engine {
namespace {

using layout::Indexed;

void launch(Indexed& job, const at::Tensor& dst, const plan::Pattern& constant,
            IndexedBuilder::FirstWrite first_write) {
  job.views.addresses[Indexed::kDst] = Operand(dst).to_write().address;
  job.normalize();
  run_job(dst.device(), plan::IndexedJob{job, constant}, first_write);
}

void run_indexed(Indexed job, const at::Tensor& dst, const at::Tensor& src,
                 IndexedBuilder::FirstWrite first_write = {}) {
  const layout::View read = Operand(src).to_read();
  job.views.addresses[Indexed::kSrc] = read.address;
  job.src_end = read.address + read.extent();
  job.src_storage = read.storage;
  launch(job, dst, {}, first_write);
}

}  // namespace

Indexed IndexedBuilder::layout_of(const Operand& table, bool is_lookup, at::IntArrayRef other_strides) const {
  Indexed job;
  job.is_lookup = is_lookup;
  job.wraps = wraps;
  job.width = table.base.itemsize();
  for (const Key& key : keys) {
    const bool is_scalar = table.sizes.empty();
    job.views.addresses[Indexed::kFirstKey + job.key_count] = Operand(key.index).to_read().address;
    job.keys[job.key_count++] = {reads_low_words ? 4 : static_cast<int>(key.index.itemsize()),
                                 is_scalar ? 1 : table.sizes[key.dim],
                                 is_scalar ? 0 : table.strides[key.dim] * job.width};
  }
  for (size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] == 1) continue;
    layout::Lockstep::Axis axis{sizes[d], {}};
    axis.strides[is_lookup ? Indexed::kSrc : Indexed::kDst] = table_strides[d] * job.width;
    axis.strides[is_lookup ? Indexed::kDst : Indexed::kSrc] = other_strides.empty() ? 0 : other_strides[d] * job.width;
    for (int k = 0; k < job.key_count; ++k)
      axis.strides[Indexed::kFirstKey + k] = keys[k].strides[d] * keys[k].index.itemsize();
    job.views.push_back(axis);
  }
  return job;
}

void IndexedBuilder::look_up(const at::Tensor& dst, const at::Tensor& table) const {
  run_indexed(layout_of(table, true, dst.strides()), dst, table);
}

void IndexedBuilder::write(const at::Tensor& table, const at::Tensor& src, at::IntArrayRef src_strides,
                           FirstWrite first_write) const {
  run_indexed(layout_of(table, false, src_strides), table, src, first_write);
}

void IndexedBuilder::fill(const at::Tensor& table, const plan::ElementBytes& element, FirstWrite first_write) const {
  Indexed job = layout_of(table, false, {});
  launch(job, table, plan::pattern_of(element, job.width), first_write);
}

}  // namespace gemscopy::engine
