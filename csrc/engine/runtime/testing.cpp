#include "engine/runtime/testing.h"

#include <mutex>
#include <unordered_map>

#include "engine/host/link.h"

namespace gemscopy::engine {
namespace {

void adjust(plan::Tuning& tuning, const Substitute& wanted) {
  NamedThresholds left = wanted.thresholds;
  tuning.for_each_threshold([&](const std::string& name, plan::Scaling, double& value) {
    if (const auto found = left.extract(name)) value = found.mapped();
  });
  TORCH_CHECK_VALUE(left.empty(), "gemscopy: there is no threshold named ", left.begin()->first);
  plan::Tuning::for_each_choice([&](const std::string& name, const void* choice) {
    if (name == wanted.choice) tuning.forced = choice;
  });
  TORCH_CHECK_VALUE(!wanted.choice || tuning.forced, "gemscopy: there is no choice named ", *wanted.choice);
}

std::vector<LaunchRecord> launches_of(const plan::Plan& plan) {
  std::vector<LaunchRecord> launches;
  for (size_t i = 0; i < plan.size(); ++i) {
    const auto [variant, programs, block] = plan[i];
    launches.push_back({variant.name, programs, {reinterpret_cast<const char*>(block.data()), block.size_bytes()}});
  }
  return launches;
}

const Substitute& wanted_now();

// A thread's own GPU is the first, as it is until the thread chooses another.
constexpr Runtime kWithoutTorch{
    .current_stream = [](int) { return reinterpret_cast<void*>(wanted_now().stream); },
    .is_threads_own = [](int ordinal) { return ordinal == 0; },
    .raise_if_broken = [](int) {},
    .synchronize = [](int) { executor_of(c10::kCPU).link->wait(); },
    .allocate_pinned =
        [](int, size_t bytes) {
          TORCH_CHECK(!wanted_now().allocates_pinned || wanted_now().allocates_pinned(), "out of pinned memory");
          return c10::GetAllocator(c10::kCPU)->allocate(bytes);
        },
    .record_pinned_use = [](int, const c10::DataPtr&) {},
};

struct Substitution {
  Substitute wanted;
  std::mutex making;
  std::unordered_map<c10::Device, Executor> executors;
  std::map<std::pair<std::string, int>, Executor> gpus_for_the_cpu;  // these last, so that each loads a kernel once

  Executor make(c10::Device device) {
    Executor executor = real_executor_of(device);
    if (const auto ordinal = wanted.cpu_as_gpu; ordinal && device.is_cpu()) {
      const auto [entry, is_new] = gpus_for_the_cpu.try_emplace({wanted.driver, *ordinal});
      if (is_new) entry->second = executor_on_gpu(launch::driver_in(wanted.driver), *ordinal, kWithoutTorch);
      executor = entry->second;
    } else if (wanted.interpreter && device.is_cpu()) {
      executor.obstacle = std::nullopt;
      executor.load = [](const plan::Plan&) {};
      executor.launch = [this](const plan::Plan& plan) {
        std::ranges::for_each(launches_of(plan), wanted.interpreter);
      };
    }
    if (wanted.observer) {
      executor.observer = [this](const plan::Plan& plan) {
        wanted.observer({plan.job(), plan.explain(/*with_arguments=*/true), plan.is_forced(), launches_of(plan)});
      };
    }
    executor.is_dry_run = wanted.is_dry_run;
    adjust(executor.tuning, wanted);
    executor.saturates_e4m3 = wanted.saturates_e4m3.value_or(executor.saturates_e4m3);
    executor.torch_version = wanted.torch_version.value_or(executor.torch_version);
    return executor;
  }
};

Substitution& substitution() {
  static auto& only = *new Substitution();  // may hold a Python function, which must not be freed at exit
  return only;
}

const Substitute& wanted_now() { return substitution().wanted; }

bool substitute_is_on_host(const at::Tensor& tensor) {
  const auto& passes = wanted_now().is_on_host;
  return tensor.is_cpu() && (!passes || passes(reinterpret_cast<uint64_t>(tensor.storage().data())));
}

const Executor& substitute_executor_of(c10::Device device) {
  Substitution& state = substitution();
  const std::lock_guard lock(state.making);
  if (!state.executors.contains(device)) state.executors[device] = state.make(device);
  return state.executors[device];
}

}  // namespace

std::vector<std::string> choices() {
  std::vector<std::string> names;
  plan::Tuning::for_each_choice([&](const std::string& name, const void*) { names.push_back(name); });
  return names;
}

std::vector<std::string> variants() {
  std::vector<std::string> names;
  for (const plan::Variant& variant : plan::all_variants()) names.push_back(variant.name);
  return names;
}

NamedThresholds thresholds_of(c10::Device device) {
  NamedThresholds named;
  plan::Tuning(executor_of(device).tuning)
      .for_each_threshold([&](const std::string& name, plan::Scaling, double value) { named[name] = value; });
  return named;
}

std::vector<std::string> size_thresholds() {
  std::vector<std::string> names;
  plan::Tuning().for_each_threshold([&](const std::string& name, plan::Scaling scaling, double) {
    if (scaling != plan::Scaling::kFixed) names.push_back(name);
  });
  return names;
}

void substitute(std::optional<Substitute> wanted) {
  if (plan::Tuning unused; wanted) adjust(unused, *wanted);  // refuses an unknown name now
  substitution().executors.clear();
  executor_of = wanted ? substitute_executor_of : real_executor_of;
  is_on_host = substitute_is_on_host;
  Counted::keeps_nested_calls = wanted && wanted->is_dry_run;
  substitution().wanted = std::move(wanted).value_or(Substitute{});
}

}  // namespace gemscopy::engine
