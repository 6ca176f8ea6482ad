#include "dispatch/profiling.h"

#include <c10/util/hash.h>

#include "engine/host/link.h"

namespace gemscopy::dispatch {
namespace {

struct KindOfCall {
  size_t hash = 0;
  std::optional<c10::Device> gpu;

  void mix(auto... numbers) { ((hash = c10::twang_mix64(hash + static_cast<size_t>(numbers) + 1)), ...); }

  void add(const at::Tensor& tensor) {
    mix(tensor.key_set().raw_repr());
    if (!tensor.has_storage() || tensor.is_nested() || tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides())
      return;
    if (tensor.is_cuda()) gpu = tensor.device();
    // The deleter tells pinned memory from pageable without a call of the driver.
    mix(tensor.scalar_type(), tensor.device().index(), tensor.dim(), tensor.storage_offset() * tensor.itemsize() % 32,
        reinterpret_cast<uintptr_t>(tensor.storage().data_ptr().get_deleter()));
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) mix(tensor.sizes()[dim], tensor.strides()[dim]);
  }

  // A float is a value that is written, which changes no time.
  void add(const c10::IValue& value) {
    if (value.isTensor()) {
      add(value.toTensor());
    } else if (value.isList()) {
      mix(value.toListRef().size());
      for (const c10::IValue& item : value.toListRef()) add(item);
    } else if (value.isDevice()) {
      mix(std::hash<c10::Device>()(value.toDevice()));
    } else {
      mix(value.isNone(), value.isInt() ? value.toInt() : value.isBool() && value.toBool());
    }
  }
};

}  // namespace

std::optional<size_t> kind_of_call(const c10::OperatorHandle& op, const torch::jit::Stack& arguments) {
  KindOfCall kind{.hash = std::hash<c10::OperatorHandle>()(op), .gpu = {}};
  for (const c10::IValue& argument : arguments) kind.add(argument);
  return kind.gpu && engine::is_capturing(*kind.gpu) ? std::nullopt : std::optional(kind.hash);
}

void observe(ops::Observer observer) { ops::current_observer = observer; }

void run_aside(const std::function<void()>& work, bool by_aten) {
  const engine::Uncounted aside;
  std::optional<engine::ByAten> aten_only;
  if (by_aten) aten_only.emplace();
  work();
}

bool start_gpu_clock() { return launch::start_gpu_clock(); }
launch::GpuSeconds read_gpu_clock() { return launch::read_gpu_clock(); }
void stop_gpu_clock() { launch::stop_gpu_clock(); }

}  // namespace gemscopy::dispatch
