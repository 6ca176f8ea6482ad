// How many threads of this process can run at once.
#pragma once

#include <sched.h>

#include <string>

namespace gemscopy::cpu {

// The cores on which the calling thread may run now. None if the system has more than a cpu_set_t holds.
cpu_set_t allowed_cores();

// The whole cores, at least one, that the CPU quotas of this process's cgroup and of those above it pay for. INT_MAX
// without a quota. `root` is put before /proc and /sys.
int cores_in_quota(const std::string& root = "");

// The lesser of the two. The quota is read again once a second.
int usable_cores();

}  // namespace gemscopy::cpu
