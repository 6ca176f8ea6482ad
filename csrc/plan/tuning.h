// Every job, and the values of their thresholds on one GPU.
#pragma once

#include "plan/atomic_sum/job.h"
#include "plan/compact/job.h"
#include "plan/concat/job.h"
#include "plan/copy/job.h"
#include "plan/fill/job.h"
#include "plan/host/job.h"
#include "plan/host/list_job.h"
#include "plan/indexed/job.h"
#include "plan/jagged/job.h"
#include "plan/list/job.h"
#include "plan/masked/job.h"
#include "plan/ordered_sum/job.h"
#include "plan/overlap/job.h"
#include "plan/remap/job.h"
#include "plan/run_length/job.h"
#include "plan/triangle/job.h"
#include "plan/window_sum/job.h"
#include "plan/windows/job.h"

namespace gemscopy::plan {

// X(a job's type, its kName)
#define GEMSCOPY_JOBS(X)        \
  X(CopyJob, copy)              \
  X(OverlapJob, overlap)        \
  X(FillJob, fill)              \
  X(ListJob, list)              \
  X(ConcatJob, concat)          \
  X(RemapJob, remap)            \
  X(WindowsJob, windows)        \
  X(IndexedJob, indexed)        \
  X(MaskedJob, masked)          \
  X(CompactJob, compact)        \
  X(RunLengthJob, run_length)   \
  X(TriangleJob, triangle)      \
  X(JaggedJob, jagged)          \
  X(AtomicSumJob, atomic_sum)   \
  X(OrderedSumJob, ordered_sum) \
  X(WindowSumJob, window_sum)   \
  X(HostJob, host)              \
  X(HostListJob, host_list)

struct Tuning {
#define GEMSCOPY_JOB_MEMBER(Job, name) Job::Thresholds name;
  GEMSCOPY_JOBS(GEMSCOPY_JOB_MEMBER)
#undef GEMSCOPY_JOB_MEMBER
  const void* forced = nullptr;  // one of some job's choices

  // Names are those of the job and of its threshold or choice, as in "copy.box".
  void for_each_threshold(const std::function<void(const std::string& name, Scaling scaling, double& value)>& visit);
  static void for_each_choice(const std::function<void(const std::string& name, const void* choice)>& visit);
};

struct GpuFacts {
  int arch;  // 90 for compute capability 9.0
  int sm_count;
  int64_t cache_bytes;
  double bandwidth = 0;            // of its memory, in GB/s. Some GPUs do not say
  bool has_vector_atomics = true;  // as have the kernels for 9.0 and later
};

// That of the measured GPU which is most like this one, scaled to its SM count, L2 cache and bandwidth.
Tuning tuning_for(GpuFacts gpu);

}  // namespace gemscopy::plan
