#include "cpu/cores.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <fstream>

namespace gemscopy::cpu {
namespace {

// Version 2 of cgroups has both numbers in one file, and "max" for no quota. Version 1 has two files, and -1.
int quota_of(const std::string& folder, bool is_version_2) {
  int64_t quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::clamp<int64_t>(quota / period, 1, INT_MAX) : INT_MAX;
}

}  // namespace

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

int cores_in_quota(const std::string& root) {
  int cores = INT_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container may be told a path that it cannot see. Then the mount itself is its group.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      cores = std::min(cores, quota_of(mount + path, is_version_2));
    }
  }
  return cores;
}

int usable_cores() {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> expires;
  static std::atomic<int> in_quota;
  if (const Clock::time_point now = Clock::now(); now >= expires.load()) {
    in_quota = cores_in_quota();
    expires = now + std::chrono::seconds(1);
  }
  const cpu_set_t cores = allowed_cores();
  return std::clamp(CPU_COUNT(&cores), 1, in_quota.load());
}

}  // namespace gemscopy::cpu
