// The families that add by atomics. Each takes a part of the job that fits one launch.
#pragma once

#include "plan/atomic_sum/job.h"

namespace gemscopy::plan {

// The axis along which only the indices move in the table, or the rank if there is none.
int term_axis(const Indexed& sum);

// Whether it is always added by compare-and-swap. See Note [Narrow atomics].
inline bool swaps(Element element) { return element.width < 4 && element.kind != Kind::kBool && !element.is_float(); }

// Whether some of the table lies where a 2-byte float has no neighbour to be added with, and so is swapped too.
bool outgrows_span(const AtomicSumJob& job);

// Whether one atomic can add several elements.
bool has_vector_atomics(const AtomicSumJob& job, const AtomicSumThresholds& tuned);

// It can run every job. With a `sorted_step`, the key holds sorted pairs, and the source moves so far by position.
bool add_atomic_sum(const AtomicSumJob& job, Indexed part, std::optional<int64_t> sorted_step,
                    const AtomicSumThresholds& tuned, Plan& plan);

// Within rows in shared memory. That is possible for all of a job's parts that have a term axis, or for none.
bool can_stage(const AtomicSumJob& job);
bool add_atomic_sum_staged(const AtomicSumJob& job, const Indexed& part, const AtomicSumThresholds& tuned, Plan& plan);

}  // namespace gemscopy::plan
