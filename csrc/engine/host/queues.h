// The two queues on which a host job is planned: its rehearsal, and the real link. See Note [Rehearsal].
#pragma once

#include "engine/host/link.h"

namespace gemscopy::engine {

using AddHostJob = c10::function_ref<void(plan::HostQueue& queue, plan::Plan& plan)>;

// The pinned memory for a pipeline, and the dtypes that the CPU copies between.
struct StagingMemory {
  uint64_t address = 0;
  at::ScalarType host_dtype{}, dtype{};
};

// Declines if a kernel of the job does not load. Returns whether to carry the job out, which a dry run does not.
bool rehearse(const Executor& executor, AddHostJob add_job);
std::string explain_rehearsal(const Executor& executor, AddHostJob add_job);
// For a job that has been rehearsed.
void carry_out(const Executor& executor, c10::Device device, AddHostJob add_job, const StagingMemory& staging = {});

}  // namespace gemscopy::engine
