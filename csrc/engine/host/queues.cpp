#include "engine/host/queues.h"

#include <ATen/TensorIterator.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/from_blob.h>

#include "engine/runtime/run.h"

namespace gemscopy::engine {
namespace {

using layout::HostDeviceCopy;

// As integers every bit survives, that of a bool or a NaN too.
at::ScalarType plain_bits_of(int width) {
  constexpr at::ScalarType kByLogWidth[] = {at::kByte, at::kShort, at::kInt, at::kLong, at::kComplexDouble};
  return kByLogWidth[std::countr_zero<unsigned>(width)];
}

// By aten's own kernel. Up to at::internal::GRAIN_SIZE elements, that stays on this thread and starts no OpenMP pool.
void copy_on_cpu(const layout::Copy& copy, at::ScalarType dst_dtype, at::ScalarType src_dtype) {
  const auto tensor_at = [&](uint64_t address, int width, int64_t layout::Dim::* stride, at::ScalarType dtype) {
    at::DimVector sizes, strides;
    for (int i = copy.dims.rank() - 1; i >= 0; --i) {
      sizes.push_back(copy.dims[i].size);
      strides.push_back(copy.dims[i].*stride / width);
    }
    return at::from_blob(reinterpret_cast<void*>(address), sizes, strides,
                         copy.is_raw() ? plain_bits_of(width) : dtype);
  };
  at::Tensor dst = tensor_at(copy.dst, copy.dst_width, &layout::Dim::dst, dst_dtype);
  at::native::copy_(dst, tensor_at(copy.src, copy.src_width, &layout::Dim::src, src_dtype));
}

class Rehearsal final : public plan::HostQueue {
 public:
  explicit Rehearsal(plan::Plan& plan) : plan_(plan) {}

  void launch(plan::Plan&) override {}

  bool copy(const layout::DmaCopy& copy) override {
    plan_.note([&](std::ostream& text) { text << "dma: " << copy.rows.size << " x " << copy.row_bytes << " bytes"; });
    return true;
  }

  void copy(const layout::FlatCopies& copies) override {
    plan_.note([&](std::ostream& text) { text << "dma: a batch of " << copies.sizes.size() << " rows"; });
  }

  void stage(const HostDeviceCopy& copy, const plan::Chunking& chunking, const ChunkPlanner& add_chunk) override {
    plan_.note([&](std::ostream& text) {
      text << "pipeline: " << chunking.threads << " threads, pieces of " << chunking.piece_bytes << " bytes, "
           << chunking.width << "-byte elements";
    });
    const layout::Blocks chunks = launch::Pipeline::chunks_of(copy, chunking);
    for (int64_t i = 0; i < chunks.count(); ++i)
      add_chunk(copy.part(chunks[i]).with_packed_host(plan::Plan::kNowhere, chunking.width, chunking.gpu_casting));
  }

 private:
  plan::Plan& plan_;
};

class LinkQueue final : public plan::HostQueue {
 public:
  LinkQueue(const Executor& executor, const StagingMemory& staging) : executor_(executor), staging_(staging) {}

  void launch(plan::Plan& plan) override {
    executor_.launch_and_count(plan);
    plan.clear();
  }

  bool copy(const layout::DmaCopy& copy) override { return executor_.link->queue(copy); }
  void copy(const layout::FlatCopies& copies) override { executor_.link->queue(copies); }

  void stage(const HostDeviceCopy& copy, const plan::Chunking& chunking, const ChunkPlanner& add_chunk) override {
    const auto copy_elements = [&](const layout::Copy& piece) {
      copy.is_upload ? copy_on_cpu(piece, staging_.dtype, staging_.host_dtype)
                     : copy_on_cpu(piece, staging_.host_dtype, staging_.dtype);
    };
    executor_.link->run({staging_.address, chunking, add_chunk, copy_elements, at::internal::GRAIN_SIZE}, copy);
  }

 private:
  const Executor& executor_;
  const StagingMemory& staging_;
};

}  // namespace

bool rehearse(const Executor& executor, AddHostJob add_job) {
  if (executor.observer || !executor.link->gpu().has_every_kernel()) {
    plan::Plan plan(executor.tuning, {}, executor.observer != nullptr);
    Rehearsal queue(plan);
    add_job(queue, plan);
    executor.prepare(plan);
  }
  return !executor.is_dry_run;
}

std::string explain_rehearsal(const Executor& executor, AddHostJob add_job) {
  plan::Plan plan(executor.tuning, {}, /*is_explained=*/true);
  Rehearsal queue(plan);
  add_job(queue, plan);
  return plan.explain(/*with_arguments=*/false);
}

void carry_out(const Executor& executor, c10::Device device, AddHostJob add_job, const StagingMemory& staging) {
  DevicePlan plan(executor, device);
  LinkQueue queue(executor, staging);
  add_job(queue, plan);
}

}  // namespace gemscopy::engine
