#include "engine/seam.h"

#include <mutex>
#include <unordered_map>

#include "engine/link.h"
#include "engine/move.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

plan::Thresholds with(plan::Thresholds thresholds, const NamedThresholds& moved) {
  for (const auto& [name, value] : moved) {
    const auto found = std::ranges::find(plan::all_thresholds(), name, &plan::Threshold::name);
    TORCH_CHECK_VALUE(found != plan::all_thresholds().end(), "gemscopy: there is no threshold named ", name);
    thresholds.*found->member = value;
  }
  return thresholds;
}

const Substitute& wanted_now();

// A thread's own GPU is the first, as it is until the thread chooses another.
constexpr Runtime kWithoutTorch{
    .current_stream = [](int) { return reinterpret_cast<void*>(wanted_now().stream); },
    .is_threads_own = [](int ordinal) { return ordinal == 0; },
    .raise_if_broken = [](int) {},
    .synchronize = [](int) { machine_of(c10::kCPU).link->wait(); },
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
  std::unordered_map<c10::Device, Machine> machines;
  std::map<std::pair<std::string, int>, Machine> gpus_for_the_cpu;  // these last, so that each loads a kernel once

  Machine make(c10::Device device) {
    Machine machine = real_machine_of(device);
    if (const auto ordinal = wanted.cpu_as_gpu; ordinal && device.is_cpu()) {
      const auto [entry, is_new] = gpus_for_the_cpu.try_emplace({wanted.driver, *ordinal});
      if (is_new) entry->second = machine_on_gpu(launch::driver_in(wanted.driver), *ordinal, kWithoutTorch);
      machine = entry->second;
    } else if (wanted.interpreter && device.is_cpu()) {
      machine.obstacle = std::nullopt;
      machine.launch = [this, device](const plan::Plan& plan) {
        wanted.interpreter({std::make_shared<plan::Plan>(plan), device, {}});
        return Obstacle();
      };
    }
    machine.thresholds = with(machine.thresholds, wanted.thresholds);
    machine.saturates_e4m3 = wanted.saturates_e4m3.value_or(machine.saturates_e4m3);
    return machine;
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

const Machine& substitute_machine_of(c10::Device device) {
  Substitution& state = substitution();
  const std::lock_guard lock(state.making);
  if (!state.machines.contains(device)) state.machines[device] = state.make(device);
  return state.machines[device];
}

}  // namespace

std::vector<HeldPlan::Launch> HeldPlan::launches() const {
  std::vector<Launch> launches;
  for (size_t i = 0; i < plan->size(); ++i) {
    const auto [variant, programs, arguments] = (*plan)[i];
    launches.push_back(
        {variant.name, programs, {reinterpret_cast<const char*>(arguments.data()), arguments.size_bytes()}});
  }
  return launches;
}

std::string HeldPlan::describe() const {
  std::string text;
  for (size_t i = 0; i < plan->size(); ++i) text += (i == 0 ? "" : "\n") + plan::describe((*plan)[i]);
  return text;
}

bool HeldPlan::operator==(const HeldPlan& other) const { return *plan == *other.plan; }

void HeldPlan::run() const {
  const Machine& machine = machine_of(device);
  const Obstacle obstacle = machine.obstacle ? machine.obstacle : machine.run(*plan);
  TORCH_CHECK(!obstacle, "gemscopy: cannot run a plan on ", device, ": ", name_of(*obstacle));
}

std::optional<HeldPlan> plan_of(const at::Tensor& dst, const at::Tensor& src, const std::optional<std::string>& choice,
                                const NamedThresholds& moved) {
  TORCH_CHECK_VALUE(
      dst.numel() != 0 && dst.sizes() == src.sizes() && dst.device() == src.device() && !element_obstacle(dst, src),
      "gemscopy: no kernel copies ", src.toString(), src.sizes(), " into ", dst.toString(), dst.sizes());
  const Machine& machine = machine_of(dst.device());
  const plan::Thresholds thresholds = with(machine.thresholds, moved);
  const layout::Copy copy = normal_form(dst, src, Operand(dst).to_describe(), Operand(src).to_describe(), machine);
  const auto hold = [&](const plan::Plan& plan) {
    return HeldPlan{std::make_shared<plan::Plan>(plan), dst.device(), {dst, src}};
  };
  if (!choice) return hold(plan::plan_copy(copy, thresholds));
  const auto found = std::ranges::find(plan::all_choices(), *choice, &plan::Choice::name);
  TORCH_CHECK_VALUE(found != plan::all_choices().end(), "gemscopy: there is no choice named ", *choice);
  const std::optional<plan::Plan> forced = plan::plan_forced(copy, *found, thresholds);
  return forced ? std::optional(hold(*forced)) : std::nullopt;
}

std::vector<std::string> choices() {
  std::vector<std::string> names;
  for (const plan::Choice& choice : plan::all_choices()) names.emplace_back(choice.name);
  return names;
}

NamedThresholds thresholds_of(c10::Device device) {
  NamedThresholds named;
  for (const plan::Threshold& one : plan::all_thresholds()) named[one.name] = machine_of(device).thresholds.*one.member;
  return named;
}

void substitute(std::optional<Substitute> wanted) {
  if (wanted) with({}, wanted->thresholds);  // refuses an unknown name now
  substitution().machines.clear();
  machine_of = wanted ? substitute_machine_of : real_machine_of;
  is_on_host = substitute_is_on_host;
  substitution().wanted = std::move(wanted).value_or(Substitute{});
}

}  // namespace gemscopy::engine
